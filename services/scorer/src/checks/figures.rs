//! The figures in a text, by their value: `1조 2000억`, `1.2조` and `1.2 trillion` are one figure.

use std::sync::LazyLock;

use regex::Regex;

/// A number, then a small and a large Korean unit or an English one, then a sign of per cent.
static PART: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(concat!(
        r"([0-9]{1,3}(?:,[0-9]{3})+(?:\.[0-9]+)?|[0-9]+(?:\.[0-9]+)?)([천백]?)",
        r"([조억만]|(?:[kmbt]|[ -]?(?:thousand|million|billion|trillion|mn|bn|tn))(?-u:\b)|)",
        r"( ?(?:%|퍼센트|per ?cent)|)",
    ))
    .ok()
});
const NUMBER_WORDS: [&str; 12] = [
    "one,first,첫",
    "two,second,double,doubled,twice,두 배,두 번,두 달,이틀",
    "three,third,triple,tripled,세 배,세 번,석 달,사흘",
    "four,fourth,네 배,네 번,넉 달,나흘",
    "five,fifth,다섯",
    "six,sixth,여섯",
    "seven,seventh,일곱",
    "eight,eighth,여덟",
    "nine,ninth,아홉",
    "ten,tenth,열 배,열흘",
    "eleven",
    "twelve,dozen",
];
/// Each currency's sign, and the words that may follow an amount of it.
const CURRENCIES: [(char, [&str; 2]); 4] =
    [('$', ["dollar", "달러"]), ('₩', ["won", "원"]), ('€', ["euro", "유로"]), ('¥', ["yen", "엔"])];

#[derive(Debug, Clone, PartialEq)]
pub struct Figure {
    /// Where it stands in the text.
    pub place: std::ops::Range<usize>,
    pub value: f64,
    /// What its last digit is worth.
    precision: f64,
    is_percent: bool,
    currency: Option<char>,
}

impl Figure {
    /// Whether it is that figure, or that figure rounded to fewer digits.
    pub fn agrees_with(&self, source: &Self) -> bool {
        // In `3,500억` the zeros may stand for digits that were rounded away. In `20조` or a year they are taken as exact.
        let coarser = (0..12).map(|zeros| self.precision * 10_f64.powi(zeros));
        let could_be = |step: &f64| {
            *step == self.precision || self.value >= 1e4 && self.value >= 10.0 * step && self.value % step == 0.0
        };
        let is_rounded = coarser.take_while(could_be).any(|step| {
            let (own, theirs) = ((self.value / step).round(), source.value / step + 1e-6);
            own == theirs.round() || own == theirs.floor()
        });
        let is_near = (self.value - source.value).abs() <= source.value * 0.1;
        let is_other_money = self.currency.zip(source.currency).is_some_and(|(own, theirs)| own != theirs);
        self.is_percent == source.is_percent && is_near && is_rounded && !is_other_money
    }
}

fn worth(unit: &str) -> f64 {
    match unit.trim_start_matches([' ', '-']) {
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
                all.push(Figure { place, value: own * large, precision, is_percent, currency: None });
                open = own;
            }
        }
        (room, open) = match (is_korean, large > 1.0 || small == 1.0) {
            (true, _) => (large, 0.0),
            (false, false) => (small, open),
            (false, true) => (0.0, 0.0),
        };
    }
    for figure in &mut all {
        let (before, after) = (&text[..figure.place.start], text[figure.place.end..].trim_start());
        let is_its = |(sign, words): &&(char, [&str; 2])| {
            before.ends_with(*sign) || words.iter().any(|it| after.starts_with(it))
        };
        figure.currency = CURRENCIES.iter().find(is_its).map(|(sign, _)| *sign);
    }
    // In `3~5%` the sign is that of both ends.
    for index in 1..all.len() {
        let between = text[all[index - 1].place.end..all[index].place.start].trim();
        all[index - 1].is_percent |= all[index].is_percent && ["~", "-", "–", "to"].contains(&between);
    }
    all
}

/// The small numbers that a text spells out, as in "the third quarter".
pub fn spelled(text: &str) -> impl Iterator<Item = Figure> {
    let numbers = NUMBER_WORDS.iter().zip(1_u8..);
    let used = numbers.filter(|(words, _)| words.split(',').any(|word| guildhall_text::mentions(text, word)));
    used.map(|(_, value)| Figure {
        place: 0..0,
        value: value.into(),
        precision: 1.0,
        is_percent: false,
        currency: None,
    })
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
        assert!(agrees("3,500억", "3,487억") && agrees("12조 3000억", "12조 3456억") && agrees("3%", "3~5%"));
        assert!(agrees("$1.2 billion", "$1.2-billion") && !agrees("$12 billion", "12 billion won"));
        assert!(!agrees("20조", "21조") && !agrees("2020", "2027"));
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
