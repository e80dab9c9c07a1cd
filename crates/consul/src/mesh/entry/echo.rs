//! Whether the server holds a config entry as it was sent.

use palisade_model::Json;

use super::canonical::is_empty;
use super::shapes::{self, Shape};
use super::spelling::folded;

/// Whether `echo`, the entry as the server returned it, has everything in `sent`. Both must be
/// canonical. The server may add keys, and may rewrite values that [`shapes`] does not describe.
pub fn contains_sent(kind: &str, sent: &Json, echo: &Json) -> bool {
    fn within(shape: Option<&Shape>, sent: &Json, echo: &Json) -> bool {
        match (shape, sent, echo) {
            (Some(Shape::Kept(inner) | Shape::Default(inner, _)), ..) => {
                within(Some(inner), sent, echo)
            }
            (Some(Shape::Opaque), ..) => within(None, sent, echo),
            (_, Json::Object(members), _) => members.iter().all(|(key, member)| {
                let inner = match shape {
                    Some(Shape::Object(keys)) => {
                        keys.iter().find(|(it, _)| it == key).map(|(_, it)| it)
                    }
                    Some(Shape::Map(element)) => Some(*element),
                    _ => shape,
                };
                let respelt =
                    || echo.as_object()?.iter().find(|(it, _)| folded(it).eq(folded(key)));
                within(
                    inner,
                    member,
                    echo.get(key).or(respelt().map(|it| it.1)).unwrap_or(&Json::Null),
                )
            }),
            (_, Json::Array(sent), Json::Array(echo)) => {
                let inner =
                    if let Some(Shape::List(element)) = shape { Some(*element) } else { shape };
                sent.len() == echo.len() && sent.iter().zip(echo).all(|(a, b)| within(inner, a, b))
            }
            // A server drops a zero, and reads a negative timeout as none.
            (_, _, Json::Null) => {
                is_empty(sent) || *sent == false || sent.as_f64().is_some_and(|it| it <= 0.0)
            }
            (None, ..) => true,
            (_, Json::Number(sent), Json::Number(echo)) => sent.as_f64() == echo.as_f64(),
            _ => sent == echo,
        }
    }
    within(shapes::of_kind(kind), sent, echo)
}
