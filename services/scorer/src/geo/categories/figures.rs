//! Finds statistics: numbers that measure something, unlike dates, versions and labels.

use std::collections::HashSet;

use guildhall_text::first_bytes;

use super::sources::is_year;
use crate::geo::page::Page;
use crate::geo::text::{is_hangul, is_letter};

/// Looking no further than this keeps a text with no spaces linear.
const LONGEST_UNIT_BYTES: usize = 32;
const CURRENCY_SIGNS: [char; 6] = ['$', '€', '£', '¥', '₩', '￦'];
const APPROXIMATELY: [&str; 5] = ["약", "대략", "roughly", "approximately", "nearly"];
const STYLE_PROPERTIES: [&str; 8] = ["width", "height", "size", "opacity", "margin", "padding", "left", "top"];
const ENGLISH_UNITS: &str = "percent percentage per x times fold k thousand million billion \
    trillion bn usd eur gbp krw jpy dollars euros won cents kb mb gb tb pb kib mib gib tib mbps \
    gbps ns ms sec seconds minutes hours days weeks months years km kg tons tonnes kwh mw gw ghz \
    tokens people users customers employees developers engineers respondents participants readers \
    visitors members students patients companies teams countries cases requests queries downloads \
    views articles files lines tests bugs errors incidents";
/// Where one unit begins with another, the longer comes first.
const KOREAN_UNITS: [&str; 22] = [
    "퍼센트",
    "달러",
    "유로",
    "개월",
    "개국",
    "시간",
    "토큰",
    "억",
    "만",
    "천",
    "조",
    "원",
    "엔",
    "명",
    "건",
    "개",
    "배",
    "회",
    "곳",
    "초",
    "분",
    "톤",
];
const KOREAN_MAGNITUDES: [&str; 4] = ["억", "만", "천", "조"];
/// How the particles and endings that may follow a unit begin. "3개발자" is not three of anything.
const AFTER_KOREAN_UNIT: &str = "이가은는을를의에도와과로으만씩나다였입인뿐까부보라면밖당간짜쯤정여대꼴";

#[derive(Default)]
pub struct Figures {
    pub distinct: usize,
    pub first_at: Option<usize>,
}

pub fn find(page: &Page) -> Figures {
    let mut seen = HashSet::new();
    let mut first_at = None;
    for block in page.body() {
        let text = &page.prose[block.range.clone()];
        let (mut next, mut magnitude_end) = (0, None);
        while let Some(offset) = text.as_bytes()[next..].iter().position(u8::is_ascii_digit) {
            let start = next + offset;
            let number = leading_number(&text[start..]);
            next = start + number.len();
            let Some(unit) = unit(&text[..start], number, &text[next..]) else { continue };
            // "1만 2천 명" is one figure.
            if magnitude_end.is_none_or(|end| start > end + 1) {
                seen.insert((number.replace(',', ""), unit.to_ascii_lowercase()));
                first_at.get_or_insert(block.range.start + start);
            }
            magnitude_end = KOREAN_MAGNITUDES.contains(&unit).then_some(next + unit.len());
        }
    }
    Figures { distinct: seen.len(), first_at }
}

fn leading_number(text: &str) -> &str {
    let end = text.find(|c: char| !c.is_ascii_digit() && !matches!(c, '.' | ','));
    text[..end.unwrap_or(text.len())].trim_end_matches(['.', ','])
}

/// What the number measures, which is empty for a bare count; `None` if it is no statistic.
fn unit<'a>(before: &'a str, number: &str, after: &'a str) -> Option<&'a str> {
    if is_label(before) || number.matches('.').count() > 1 {
        return None;
    }
    let spaced = after.strip_prefix(['+', '여']).unwrap_or(after);
    let spaced = spaced.strip_prefix(' ').unwrap_or(spaced);
    if spaced.starts_with(['%', '％']) {
        return (!is_style_value(before)).then_some("%");
    }
    let spaced = first_bytes(spaced, LONGEST_UNIT_BYTES);
    let word = &spaced[..spaced.find(|c| !is_letter(c)).unwrap_or(spaced.len())];
    let measure = match word.chars().next() {
        Some(first) if is_hangul(first) => korean_unit(word).filter(|&unit| {
            let is_time_of_day = unit == "분" && before.trim_end().ends_with('시');
            !is_time_of_day
        }),
        Some(_) => english_unit(word).filter(|_| !is_year(number) || word.len() <= 3),
        None => spaced.starts_with('×').then_some("x"),
    };
    if let Some(measure) = measure {
        let is_percent = measure == "퍼센트" || measure.eq_ignore_ascii_case("percent");
        return Some(if is_percent { "%" } else { measure });
    }
    if before.ends_with(CURRENCY_SIGNS) {
        return Some("$");
    }
    let is_grouped = number.split_once(',').is_some_and(|(_, groups)| {
        groups.split('.').next().is_some_and(|whole| whole.split(',').all(|g| g.len() == 3))
    });
    let is_estimate = APPROXIMATELY.iter().any(|word| ends_with_word(before.trim_end(), word));
    (is_grouped || is_estimate && !is_year(number)).then_some("")
}

/// "v2", "GPT-4", "#3" and "제3조" name things.
fn is_label(before: &str) -> bool {
    let name = before.strip_suffix('-').unwrap_or(before);
    name.ends_with(|c: char| c.is_ascii_alphabetic() || matches!(c, '#' | '_')) || ends_with_word(before, "제")
}

fn is_style_value(before: &str) -> bool {
    let property = before.trim_end_matches([' ', '"']).strip_suffix([':', '=']);
    property.is_some_and(|property| {
        STYLE_PROPERTIES.iter().any(|name| property.ends_with(name) && ends_with_word(property, name))
    })
}

fn ends_with_word(text: &str, word: &str) -> bool {
    let split = text.len().checked_sub(word.len()).and_then(|at| text.split_at_checked(at));
    split.is_some_and(|(rest, end)| end.eq_ignore_ascii_case(word) && !rest.ends_with(is_letter))
}

/// The unit may carry a Korean particle, as in "200ms로".
fn english_unit(word: &str) -> Option<&str> {
    let word = &word[..word.find(is_hangul).unwrap_or(word.len())];
    ENGLISH_UNITS.split(' ').any(|unit| unit.eq_ignore_ascii_case(word)).then_some(word)
}

fn korean_unit(word: &str) -> Option<&'static str> {
    let unit = KOREAN_UNITS.into_iter().find(|unit| word.starts_with(unit))?;
    let rest = &word[unit.len()..];
    let ends_well = !rest.starts_with(is_hangul)
        || rest.starts_with(|c| AFTER_KOREAN_UNIT.contains(c))
        || KOREAN_MAGNITUDES.contains(&unit) && KOREAN_UNITS.iter().any(|u| rest.starts_with(u));
    ends_well.then_some(unit)
}
