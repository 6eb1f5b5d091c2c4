//! Numbers as tables hold them, and as people read them.

use serde_json::Number;
use unicode_normalization::UnicodeNormalization;

const CURRENCIES: &str = "$€£¥₩￦원";

/// Reads `1,200`, `₩1,200`, `12.5%` or an accountant's `(300)`. A form that could mean two things is refused.
pub fn read(text: &str, decimal_sign: char) -> Result<Number, String> {
    let (grouping, other) = if decimal_sign == ',' { ('.', "number") } else { (',', "number(',')") };
    let bare: String = text.nfkc().filter(|c| !c.is_whitespace() && !CURRENCIES.contains(*c) && *c != '%').collect();
    let in_brackets = bare.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let negative = in_brackets.or_else(|| bare.strip_prefix(['-', '−']));
    let digits = negative.unwrap_or(bare.trim_start_matches('+'));
    let (whole, decimals) = digits.split_once(decimal_sign).unwrap_or((digits, ""));
    let is_grouped_well = whole.split(grouping).skip(1).all(|group| group.len() == 3) && !whole.starts_with(grouping);
    if !is_grouped_well || decimals.contains(grouping) || whole.starts_with('0') && whole.contains(grouping) {
        return Err(format!("{text:?} is not a number whose decimals follow `{decimal_sign}`; try {other}"));
    }
    let plain = format!("{}{}", if negative.is_some() { "-" } else { "" }, whole.replace(grouping, ""));
    let whole_number = plain.parse::<i64>().ok().filter(|_| decimals.is_empty()).map(Number::from);
    let fraction = || Number::from_f64(format!("{plain}.{decimals}").parse().ok()?);
    whole_number
        .or_else(fraction)
        .ok_or_else(|| format!("{text:?} is not a number; leave such rows out with a filter step"))
}

/// With a comma between the thousands.
pub fn grouped(number: f64, decimals: usize) -> String {
    let written = format!("{:.*}", decimals.min(12), number.abs());
    let (whole, rest) = written.split_at(written.find('.').unwrap_or(written.len()));
    let groups: Vec<_> = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    let is_negative = number < 0.0 && written.contains(|digit| ('1'..='9').contains(&digit));
    format!("{}{}{rest}", if is_negative { "-" } else { "" }, groups.join(","))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_read_as_a_spreadsheet_writes_it_and_never_guessed() {
        let value = |text, sign| read(text, sign).ok().and_then(|number| number.as_f64());
        for (text, number) in [
            ("1,200", 1200.0),
            ("₩ 1,200원", 1200.0),
            ("($1,200.50)", -1200.5),
            ("-$3", -3.0),
            ("12.5%", 12.5),
            ("1.2E+3", 1200.0),
        ] {
            assert_eq!(value(text, '.'), Some(number), "{text}");
        }
        assert_eq!(value("1.234,5", ','), Some(1234.5));
        for text in ["", "-", "1,5", "0,125", "1.234,5", "n/a", "inf", "1.2.3"] {
            assert_eq!(value(text, '.'), None, "{text}");
        }
    }

    #[test]
    fn thousands_are_set_apart() {
        assert_eq!([grouped(1234567.891, 1), grouped(-999.6, 0), grouped(-0.01, 0)], ["1,234,567.9", "-1,000", "0"]);
    }
}
