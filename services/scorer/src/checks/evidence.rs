//! Whether a row's quotation, names and figures stand in the source that it cites.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use guildhall_proto::scorer::EvidenceRule;
use guildhall_text::{folded, mentions};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use regex::Regex;
use serde_json::Value;

use super::figures::{Figure, figures, spelled};
use super::quotes;

/// Each known name, with its other spellings.
pub type Names = BTreeMap<String, Vec<String>>;

/// An item's fields that are not its words.
const NOT_WORDS: [&str; 3] = ["url", "published_at", "also"];
const MONTHS: &str = "january february march april may june july august september october november december";
static ADDRESS: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"https?://[!-(*-=?-~]+").ok());

pub struct Evidence<'a> {
    rule: &'a EvidenceRule,
    url_field: &'a str,
    items: HashMap<&'a str, Vec<&'a Value>>,
    names: &'a Names,
}

impl<'a> Evidence<'a> {
    pub fn new(rule: &'a EvidenceRule, url_field: &'a str, all: &'a [Value], names: &'a Names) -> Self {
        let mut items = HashMap::<_, Vec<_>>::new();
        for (url, item) in all.iter().filter_map(|item| Some((item["url"].as_str()?, item))) {
            items.entry(url).or_default().push(item);
        }
        Self { rule, url_field, items, names }
    }

    /// Each field that is not supported, and why. Where several items share the address, one must support the whole row.
    pub fn lacks(&self, row: &'a Value) -> Vec<(&'a str, String)> {
        let url = &row[self.url_field];
        let cited = url.as_str().and_then(|url| self.items.get(url)).into_iter().flatten();
        let fewest = cited.map(|item| self.lacks_in(&Source::of(item), item, row)).min_by_key(Vec::len);
        fewest.unwrap_or_else(|| vec![(self.url_field, format!("{url} is not the url of anything that was collected"))])
    }

    fn lacks_in(&self, source: &Source, item: &Value, row: &'a Value) -> Vec<(&'a str, String)> {
        let EvidenceRule { time_field, claim_fields, name_fields, quote_field, .. } = self.rule;
        let mut lacks = Vec::new();
        if !time_field.is_empty() && (source.time.is_none() || source.time != time(&row[time_field])) {
            lacks.push((time_field.as_str(), format!("it must be that of its source, {}", item["published_at"])));
        }
        for (field, value) in row.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            let text = words(value, claim_fields.contains(field));
            let found = if field == quote_field {
                Vec::from_iter(quotes::lack(&text, &source.text))
            } else if name_fields.contains(field) {
                let names = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter();
                names.filter_map(|name| self.lacks_name(source, &words(name, true))).collect()
            } else if claim_fields.contains(field) || claim_fields.is_empty() && field != time_field {
                self.lacks_of_claim(source, &text)
            } else {
                Vec::new()
            };
            lacks.extend(found.into_iter().map(|lack| (field.as_str(), lack)));
        }
        if !quote_field.is_empty() && row[quote_field].is_null() {
            lacks.push((quote_field, "it must quote the cited source".to_owned()));
        }
        lacks
    }

    fn lacks_name(&self, source: &Source, name: &str) -> Option<String> {
        let mut spellings = self.names.get(name).into_iter().flatten().map(String::as_str).chain([name]);
        let stands = spellings.any(|spelling| mentions(&source.text, &folded(spelling)));
        (!stands).then(|| format!("the cited source does not mention {name:?}"))
    }

    fn lacks_of_claim(&self, source: &Source, claim: &str) -> Vec<String> {
        let mut text = folded(claim);
        let mut lacks: Vec<String> = Vec::new();
        for (name, others) in self.names {
            for spelling in others.iter().chain([name]).map(|it| folded(it)) {
                if mentions(&text, &spelling) {
                    lacks.extend(self.lacks_name(source, name));
                    text = text.replace(&spelling, " ");
                }
            }
        }
        let lacking = proper_names(claim, source.is_latin)
            .filter(|name| mentions(&text, &folded(name)) && !source.has_stem_of(name));
        lacks.extend(lacking.filter_map(|name| self.lacks_name(source, name)));
        lacks.extend(quotes::passages(claim).filter_map(|passage| quotes::lack(passage, &source.text)));
        for day in source.days() {
            text = text.replace(&day.to_string(), " ");
        }
        let invented = figures(&text).into_iter().filter(|figure| !source.has_figure(figure, &text));
        lacks.extend(invented.map(|it| format!("the figure {:?} is not in the cited source", &text[it.place])));
        lacks.dedup();
        lacks
    }
}

/// An item's words, ready to be searched.
struct Source {
    text: String,
    figures: Vec<Figure>,
    time: Option<Timestamp>,
    /// Whether it is written in Latin letters. If not, a name in those may be a translation.
    is_latin: bool,
}

impl Source {
    fn of(item: &Value) -> Self {
        let fields = item.as_object().into_iter().flatten().filter(|(key, _)| !NOT_WORDS.contains(&key.as_str()));
        // A page comes as Markdown, whose escapes a quotation leaves out.
        let text =
            folded(&fields.map(|(_, value)| words(value, true)).collect::<Vec<_>>().join(" ; ")).replace('\\', "");
        let letters = || text.chars().filter(|c| c.is_alphabetic());
        Self {
            figures: figures(&text).into_iter().chain(spelled(&text)).collect(),
            time: time(&item["published_at"]),
            is_latin: letters().filter(char::is_ascii).count() * 10 >= letters().count() * 9,
            text,
        }
    }

    /// The dates that its time has, in one zone or another.
    fn days(&self) -> impl Iterator<Item = jiff::civil::Date> {
        let shifted = |hours| {
            Some(Offset::UTC.to_datetime(self.time?.checked_add(SignedDuration::from_hours(hours)).ok()?).date())
        };
        [-12, 0, 14].map(shifted).into_iter().flatten()
    }

    /// Whether it has the word from which a name is formed, as "Chinese" is from "China".
    fn has_stem_of(&self, name: &str) -> bool {
        let stem = ["ese", "ian", "ean", "ish", "an", "s"].iter().find_map(|ending| name.strip_suffix(ending));
        let stem = stem.filter(|stem| stem.len() >= 4).map(str::to_lowercase);
        stem.is_some_and(|stem| {
            self.text.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| word.starts_with(&stem))
        })
    }

    fn has_figure(&self, figure: &Figure, claim: &str) -> bool {
        let (before, after) = (&claim[..figure.place.start], &claim[figure.place.end..]);
        let beside = [before.split_whitespace().next_back(), after.split_whitespace().next()];
        let is_day = after.starts_with('일') || beside.into_iter().flatten().any(is_month);
        let is_of = |day: jiff::civil::Date| {
            let is = |part: i16| figure.value == f64::from(part);
            // A source says "last year" and "next year".
            (day.year() - 1..=day.year() + 1).any(is)
                || after.starts_with('월') && is(day.month().into())
                || is_day && is(day.day().into())
        };
        self.figures.iter().any(|known| figure.agrees_with(known)) || self.days().any(is_of)
    }
}

fn time(value: &Value) -> Option<Timestamp> {
    value.as_str()?.parse().ok()
}

/// A value's text. An address or a time says nothing, and a bare number does only where it is asked for.
fn words(value: &Value, with_numbers: bool) -> String {
    let joined = |values: &mut dyn Iterator<Item = &Value>| {
        values.map(|it| words(it, with_numbers)).collect::<Vec<_>>().join(" ; ")
    };
    match value {
        Value::String(text) if time(value).is_none() => {
            ADDRESS.as_ref().map_or(text.into(), |address| address.replace_all(text, " ")).into_owned()
        }
        Value::Number(number) if with_numbers => number.to_string(),
        Value::Array(values) => joined(&mut values.iter()),
        Value::Object(fields) => joined(&mut fields.values()),
        _ => String::new(),
    }
}

/// The capitalised words that begin no sentence. Those of up to three letters are mostly terms, such as AI and CEO.
fn proper_names(claim: &str, source_is_latin: bool) -> impl Iterator<Item = &str> {
    let is_capital = |word: &&str| word.len() > 3 && word.starts_with(|c: char| c.is_ascii_uppercase());
    let long: Vec<&str> = claim.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| word.len() > 3).collect();
    let is_english = claim.chars().filter(|c| c.is_alphabetic()).all(|c| c.is_ascii());
    // A headline capitalises every word, and a translation spells names in its own way.
    let can_tell = !is_english || source_is_latin && !long.iter().all(is_capital);
    let sentences = claim.split(['.', '!', '?', ':', ';', '"', '“']).filter(move |_| can_tell);
    let words = sentences.flat_map(move |sentence| {
        sentence.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).skip(is_english.into())
    });
    words.filter(is_capital).filter(|word| !is_month(&word.to_lowercase()) && !word.ends_with("day"))
}

/// In full or cut short.
fn is_month(word: &str) -> bool {
    let word = word.trim_end_matches(['.', ',']);
    word.len() >= 3 && MONTHS.split(' ').any(|month| month.starts_with(word))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn lacks(mut row: Value) -> Vec<String> {
        let items = [
            json!({"url": "k", "title": "삼성전자, 3분기 영업이익 12조 1000억원", "published_at": "2027-01-04T00:00:00Z",
                   "summary": "전년보다 5.4% 늘었다. 회사는 “HBM3E 수요가 견조하다”고 밝혔다."}),
            json!({"url": "n", "title": "네이버, 새 검색 공개"}),
            json!({"url": "e", "title": "Acme buys [Globex](https://g.example/7) of China for $1.2 billion in the third quarter"}),
        ];
        let names = Names::from([("삼성전자".into(), vec![]), ("NAVER".into(), vec!["네이버".into()])]);
        let quote_field = if row.get("quote").is_some() { "quote".into() } else { String::new() };
        let rule = EvidenceRule { name_fields: vec!["ticker".into()], quote_field, ..EvidenceRule::default() };
        row["rank"] = 77.into();
        Evidence::new(&rule, "url", &items, &names)
            .lacks(&row)
            .into_iter()
            .map(|(field, lack)| format!("{field}: {lack}"))
            .collect()
    }

    #[test]
    fn a_faithful_row_stands_in_its_own_words_or_another_language() {
        for row in [
            json!({"url": "k", "ticker": "삼성전자", "event": "1월 4일, 2027년 첫 공시: 3분기 영업익이 12.1조원으로 5.4% 증가. HBM3E 호조"}),
            json!({"url": "k", "event": "On January 4, Samsung reported Q3 profit of 12.1 trillion won.", "quote": "HBM3E 수요가 견조하다"}),
            json!({"url": "k", "quote": "삼성전자 3분기 영업이익 … 5.4% 늘었다"}),
            json!({"url": "n", "ticker": "NAVER", "event": "NAVER가 새 검색을 내놓았다."}),
            json!({"url": "e", "event": "In Q3, Acme paid $1.2bn for the Chinese firm Globex. The CEO spoke on Monday."}),
        ] {
            assert_eq!(lacks(row), [""; 0]);
        }
    }

    #[test]
    fn an_invented_name_figure_or_quotation_is_named() {
        for (row, said) in [
            (
                json!({"url": "k", "ticker": "NAVER", "event": "상장폐지"}),
                "ticker: the cited source does not mention \"NAVER\"",
            ),
            (
                json!({"url": "k", "event": "네이버가 상장폐지된다"}),
                "event: the cited source does not mention \"NAVER\"",
            ),
            (json!({"url": "k", "event": "영업이익 21조"}), "event: the figure \"21조\" is not"),
            (json!({"url": "k", "points": ["4분기 실적"]}), "points: the figure \"4\" is not"),
            (json!({"url": "k", "event": "TSMC에 공급한다"}), "event: the cited source does not mention \"TSMC\""),
            (json!({"url": "k", "event": "회사는 “수요가 급격히 줄고 있다”고 했다"}), "event: these words are not"),
            (json!({"url": "k", "quote": "전년보다 54% 늘었다"}), "quote: these words are not"),
            (json!({"url": "k", "quote": "삼성"}), "quote: \"삼성\" is too short"),
            (
                json!({"url": "e", "event": "Acme buys Initech."}),
                "event: the cited source does not mention \"Initech\"",
            ),
        ] {
            let found = lacks(row);
            assert!(matches!(&found[..], [only] if only.starts_with(said)), "{said}: {found:?}");
        }
    }
}
