//! The figures in a text, by their value: `1조 2000억`, `1.2조` and `1.2 trillion` are one figure.

use std::sync::LazyLock;

use regex::Regex;

/// A number, then a small and a large Korean unit or an English one, then a sign of per cent.
static PART: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(concat!(
        r"([0-9]{1,3}(?:,[0-9]{3})+(?:\.[0-9]+)?|[0-9]+(?:\.[0-9]+)?)([천백]?)",
        r"([조억만]|(?:[kmbt]| ?(?:thousand|million|billion|trillion|mn|bn|tn))(?-u:\b)|)",
        r"( ?(?:%|퍼센트|per ?cent)|)",
    ))
    .ok()
});
const NUMBER_WORDS: [&str; 12] = [
    "one first",
    "two second double",
    "three third",
    "four fourth",
    "five fifth",
    "six sixth",
    "seven seventh",
    "eight eighth",
    "nine ninth",
    "ten tenth",
    "eleven",
    "twelve dozen",
];

#[derive(Debug, Clone, PartialEq)]
pub struct Figure {
    /// Where it stands in the text.
    pub place: std::ops::Range<usize>,
    pub value: f64,
    /// What its last digit is worth.
    precision: f64,
    is_percent: bool,
}

impl Figure {
    /// Whether it is that figure, or that figure rounded to fewer digits.
    pub fn agrees_with(&self, source: &Self) -> bool {
        let (own, theirs) = ((self.value / self.precision).round(), source.value / self.precision + 1e-6);
        let is_near = (self.value - source.value).abs() <= source.value * 0.1;
        self.is_percent == source.is_percent && is_near && (own == theirs.round() || own == theirs.floor())
    }
}

fn worth(unit: &str) -> f64 {
    match unit.trim() {
        "백" => 1e2,
        "천" | "k" | "thousand" => 1e3,
        "만" => 1e4,
        "m" | "mn" | "million" => 1e6,
        "억" => 1e8,
        "b" | "bn" | "billion" => 1e9,
        "조" | "t" | "tn" | "trillion" => 1e12,
        _ => 1.0,
    }
}

/// `text` is in lower case.
pub fn figures(text: &str) -> Vec<Figure> {
    let mut all: Vec<Figure> = Vec::new();
    // Of the last figure: the unit that a further part must be less than, and the thousands that await their unit.
    let (mut room, mut open) = (0.0, 0.0);
    for found in PART.iter().flat_map(|part| part.captures_iter(text)) {
        let (place, (_, [number, small, large, percent])) = (found.get_match().range(), found.extract());
        let decimals = number.split_once('.').map_or(0, |(_, decimals)| decimals.len().min(30));
        let (small, is_korean, large) = (worth(small), !large.is_ascii(), worth(large));
        let own = number.replace(',', "").parse::<f64>().unwrap_or_default() * small;
        let (precision, is_percent) = (small * large / 10_f64.powi(decimals as i32), !percent.is_empty());
        let follows = |last: &&mut Figure| match &text[last.place.end..place.start] {
            "" => true,
            // In `12조 3분기` the 3 is no part of the sum.
            " " => small * large > 1.0,
            _ => false,
        };
        match all
            .last_mut()
            .filter(follows)
            .filter(|_| !is_percent && if open > 0.0 { own < room } else { own * large < room })
        {
            Some(last) => {
                last.value += (open + own) * large - open;
                (last.place.end, last.precision, open) = (place.end, precision, open + own);
            }
            None => {
                all.push(Figure { place, value: own * large, precision, is_percent });
                open = own;
            }
        }
        (room, open) = match (is_korean, large > 1.0 || small == 1.0) {
            (true, _) => (large, 0.0),
            (false, false) => (small, open),
            (false, true) => (0.0, 0.0),
        };
    }
    all
}

/// The small numbers that a text spells out, as in "the third quarter".
pub fn spelled(text: &str) -> impl Iterator<Item = Figure> {
    let numbers = NUMBER_WORDS.iter().zip(1_u8..);
    let used = numbers.filter(|(words, _)| words.split(' ').any(|word| guildhall_text::mentions(text, word)));
    used.map(|(_, value)| Figure { place: 0..0, value: value.into(), precision: 1.0, is_percent: false })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(text: &str) -> Vec<f64> {
        figures(text).iter().map(|figure| figure.value).collect()
    }

    #[test]
    fn a_figure_has_one_value_however_it_is_written() {
        for text in ["1조 2000억원", "1조2천억", "1.2조", "$1.2 trillion", "1,200bn", "1,200,000,000,000"] {
            assert_eq!(values(text), [1.2e12], "{text}");
        }
        assert_eq!(values("3천500억, 2만3500원"), [3.5e11, 23500.0]);
        assert_eq!(values("12조 3분기, 12조 13조, 5 miles"), [12e12, 3.0, 12e12, 13e12, 5.0]);
    }

    #[test]
    fn a_figure_may_be_rounded_and_not_changed() {
        let agrees = |claim, source| figures(claim)[0].agrees_with(&figures(source)[0]);
        assert!(agrees("12조", "12조 3456억") && agrees("12.3조", "12조3456억") && agrees("5.4 percent", "5.4%"));
        for (claim, source) in
            [("21조", "12조"), ("13조", "12.1조"), ("12억", "12조"), ("5%", "5"), ("1조", "6000억"), ("12.4조", "12조")]
        {
            assert!(!agrees(claim, source), "{claim} {source}");
        }
    }

    #[test]
    fn fuzz_figures() {
        guildhall_fuzz::fuzz(&["영업익 12조 3천456억원(+5.4%), $1,200.5 billion"], |text| {
            assert!(figures(text).iter().all(|figure| text.get(figure.place.clone()).is_some()));
        });
    }
}
