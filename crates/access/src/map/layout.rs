//! Places a whole graph in layers, with the `layout` library.

use std::collections::{BTreeMap, BTreeSet};

use layout::core::base::Orientation;
use layout::core::format::{ClipHandle, RenderBackend};
use layout::core::geometry::Point;
use layout::core::style::StyleAttr;
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;
use serde::Serialize;

use super::Map;

/// Past these, one picture is slow to lay out and hard to read, so the page shows a node at a time.
const MAX_NODES: usize = 60;
const MAX_EDGES: usize = 80;
const NODE_HEIGHT: f64 = 34.0;
const LETTER_WIDTH: f64 = 7.9;
const LONGEST_LABEL: usize = 40;

#[derive(Default, Serialize)]
pub struct Layout {
    /// The centre and the width of each node that has an edge.
    nodes: Vec<Placed>,
    edges: Vec<Curve>,
}

#[derive(Serialize)]
struct Placed {
    node: usize,
    x: f64,
    y: f64,
    width: f64,
}

#[derive(Serialize)]
struct Curve {
    edge: usize,
    /// SVG path data.
    path: String,
    /// Drawn from its destination, as part of a cycle.
    reversed: bool,
}

pub fn arrange(map: &Map) -> Option<Layout> {
    let linked: BTreeSet<_> = map.edges.iter().flat_map(|it| [it.source, it.destination]).collect();
    if linked.is_empty() || linked.len() > MAX_NODES || map.edges.len() > MAX_EDGES {
        return None;
    }
    let mut graph = VisualGraph::new(Orientation::LeftToRight);
    let mut handles = BTreeMap::new();
    for node in linked {
        let letters = map.nodes.get(node)?.name.chars().count().clamp(3, LONGEST_LABEL);
        let size = Point::new(letters as f64 * LETTER_WIDTH + 28.0, NODE_HEIGHT);
        let element = Element::create(
            ShapeKind::new_box(""),
            StyleAttr::simple(),
            Orientation::LeftToRight,
            size,
        );
        handles.insert(node, (graph.add_node(element), size.x));
    }
    for (place, edge) in map.edges.iter().enumerate() {
        let arrow = Arrow { properties: Some(place.to_string()), ..Arrow::simple("") };
        graph.add_edge(arrow, handles.get(&edge.source)?.0, handles.get(&edge.destination)?.0);
    }
    let mut layout = Layout::default();
    graph.do_it(false, false, false, &mut layout);
    for (node, (handle, width)) in handles {
        let Point { x, y } = graph.pos(handle).center();
        layout.nodes.push(Placed { node, x, y, width });
    }
    Some(layout)
}

/// Keeps the curves. The page draws everything else itself.
impl RenderBackend for Layout {
    fn draw_arrow(
        &mut self,
        points: &[(Point, Point)],
        _: bool,
        (reversed, _): (bool, bool),
        _: &StyleAttr,
        place: Option<String>,
        _: &str,
    ) {
        let ([first, second, rest @ ..], Some(Ok(edge))) = (points, place.map(|it| it.parse()))
        else {
            return;
        };
        let at = |point: Point| format!("{:.0} {:.0}", point.x, point.y);
        let start =
            format!("M {} C {} {} {}", at(first.0), at(first.1), at(second.0), at(second.1));
        let path =
            rest.iter().fold(start, |path, next| format!("{path} S {} {}", at(next.0), at(next.1)));
        self.edges.push(Curve { edge, path, reversed });
    }

    fn draw_rect(
        &mut self,
        _: Point,
        _: Point,
        _: &StyleAttr,
        _: Option<String>,
        _: Option<ClipHandle>,
    ) {
    }
    fn draw_line(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}
    fn draw_circle(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}
    fn draw_text(&mut self, _: Point, _: &str, _: &StyleAttr) {}
    fn create_clip(&mut self, _: Point, _: Point, _: usize) -> ClipHandle {
        0
    }
}
