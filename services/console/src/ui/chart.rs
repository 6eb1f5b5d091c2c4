//! Charts, drawn on the server.

use askama::Template;

use super::Html;

pub struct Bar {
    pub label: String,
    pub value: u64,
}

struct Drawn {
    x: usize,
    height: u64,
    title: String,
}

#[derive(Template)]
#[template(path = "chart.html")]
struct Chart<'a> {
    tone: &'a str,
    width: usize,
    bars: Vec<Drawn>,
    peak: String,
    first: &'a str,
    last: &'a str,
}

/// `show` puts a value into words.
pub fn chart(tone: &str, bars: &[Bar], show: fn(u64) -> String) -> Html {
    let (Some(first), Some(last)) = (bars.first(), bars.last()) else { return Html::default() };
    let peak = bars.iter().map(|bar| bar.value).max().unwrap_or_default();
    let drawn = bars.iter().enumerate().map(|(place, bar)| Drawn {
        x: place * 10 + 1,
        height: (bar.value * 100).div_ceil(peak.max(1)),
        title: format!("{}: {}", bar.label, show(bar.value)),
    });
    let (width, peak) = (bars.len() * 10, show(peak));
    Html::of(&Chart { tone, width, bars: drawn.collect(), peak, first: &first.label, last: &last.label })
}

#[derive(Template)]
#[template(path = "meter.html")]
struct Meter {
    value: f64,
    most: f64,
    text: String,
}

/// How much of something there is, beside the most that there can be.
pub fn meter(value: f64, most: f64, text: String) -> Html {
    Html::of(&Meter { value, most, text })
}
