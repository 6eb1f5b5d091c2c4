//! Values, as a person reads them.

use std::fmt::Display;

use guildhall_proto::{Timestamp, instant};
use url::form_urlencoded;

use super::{Html, element};
use crate::reader::Reader;

/// One of the console's addresses. Empty fields are left out.
pub fn href(path: &str, fields: &[(&str, &str)]) -> String {
    let given = fields.iter().filter(|(_, value)| !value.is_empty());
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish();
    if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
}

/// In the team's time zone.
pub fn time(time: Option<Timestamp>) -> Html {
    let text = time.map(|_| instant(time).to_zoned_datetime(Reader::zone()).strftime("%Y-%m-%d %H:%M:%S").to_string());
    element("time", "", text.unwrap_or_default())
}

pub fn dollars(micro_usd: u64) -> String {
    match micro_usd {
        1..100 => "<$0.0001".to_owned(),
        100..100_000 => format!("${:.4}", micro_usd as f64 / 1e6),
        _ => format!("${:.2}", micro_usd as f64 / 1e6),
    }
}

pub fn count(number: impl Display) -> Html {
    element("span", "number", number.to_string())
}
