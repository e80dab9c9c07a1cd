//! Checks that hold for the map's page, whatever the system.

use serde_json::Value;

use crate::browser::Browser;

/// The name of each drawn arrow: its path, and after a colon its verdict.
pub fn arrows(browser: &mut Browser) -> Vec<String> {
    browser.texts(".edge title")
}

/// Clicks every drawn arrow where it leaves its box, at its middle and near its tip, and requires
/// that the panel then has that arrow's path and verdict. Returns how many there are.
#[track_caller]
pub fn click_every_arrow(browser: &mut Browser) -> usize {
    let points = browser.run(
        "return [...document.querySelectorAll('.edge .line')].map((line) => {
           const length = line.getTotalLength();
           return [8, length / 2, length - 8].map((along) => {
             const { x, y } = line.getPointAtLength(along).matrixTransform(line.getScreenCTM());
             return [x, y];
           });
         });",
    );
    let points: Vec<[[f64; 2]; 3]> = serde_json::from_value(points).unwrap();
    let names = arrows(browser);
    // Each click follows one on another arrow, so a click that does nothing is noticed.
    for place in 0..3 {
        for (name, points) in names.iter().zip(&points) {
            browser.click_at(points[place]);
            let panel = browser.texts("#details h2, #details .verdict").join(": ").to_lowercase();
            let (path, summary) = name.rsplit_once(": ").unwrap();
            let word = summary.split([',', '(']).next().unwrap().trim();
            let has_verdict =
                word.ends_with("path") || word.ends_with("paths") || panel.contains(word);
            // Beside one service, a wildcard is "any other".
            let path = path.to_lowercase().replace("any other", "any");
            assert!(
                panel.replace("any other", "any").starts_with(&path) && has_verdict,
                "{name}: {panel}"
            );
        }
    }
    names.len()
}

/// The labels that stick out of their boxes.
pub fn overflowing_labels(browser: &mut Browser) -> Value {
    browser.run(
        "return [...document.querySelectorAll('.node .label')]
           .filter((it) => it.getBBox().width > it.parentNode.querySelector('rect').getBBox().width)
           .map((it) => it.textContent);",
    )
}

/// The texts whose contrast with their background is under 4.5, by the formula of WCAG 2.
pub fn faint_texts(browser: &mut Browser) -> Value {
    browser.run(
        r"const luminance = (colour) => colour.match(/[\d.]+/g).slice(0, 3)
            .map((it) => (it / 255 <= 0.04045 ? it / 255 / 12.92 : ((it / 255 + 0.055) / 1.055) ** 2.4))
            .reduce((sum, it, place) => sum + it * [0.2126, 0.7152, 0.0722][place], 0);
          const behind = (element) => {
            if (element instanceof SVGElement) return getComputedStyle(element.parentNode.querySelector('rect, circle')).fill;
            const colour = getComputedStyle(element).backgroundColor;
            return colour === 'rgba(0, 0, 0, 0)' ? behind(element.parentElement) : colour;
          };
          const hasText = (element) => [...element.childNodes].some((it) => it.nodeType === Node.TEXT_NODE && it.data.trim());
          return [...document.body.querySelectorAll(':not(script, title, noscript)')].filter(hasText).filter((element) => {
            const { color, fill } = getComputedStyle(element);
            const pair = [element instanceof SVGElement ? fill : color, behind(element)].map(luminance);
            return (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05) < 4.5;
          }).map((it) => it.textContent);",
    )
}
