//! Whether a rule picks a call.

use guildhall_config::CallMatch;
use guildhall_proto::common::Author;
use guildhall_provenance::{is_small_number, scalars};
use serde_json::Value;
use wildmatch::WildMatch;

use super::shell;
use crate::provenance::Origins;
use crate::text::folded;

/// Something that a call acts on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Subject {
    /// As the file tools spell it at its plainest.
    Path(String),
    Host(String),
    Recipient(String),
    /// With any variables that it is given written before it, as a shell would take them.
    Command(String),
}

/// How a pattern is read. Doubt counts against the call either way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reading {
    /// To let a call through: a command must be all that the pattern says, with nothing chained to it.
    Narrow,
    /// To hold a call back: any part of a command is enough.
    Wide,
}

impl Subject {
    pub fn text(&self) -> &str {
        let (Self::Path(text) | Self::Host(text) | Self::Recipient(text) | Self::Command(text)) = self;
        text
    }

    pub fn fits(&self, pattern: &str, reading: Reading) -> bool {
        match self {
            Self::Command(line) => {
                let wild = WildMatch::new(pattern);
                match reading {
                    Reading::Narrow => line == pattern || wild.matches(line) && shell::words(line).is_some(),
                    Reading::Wide => wild.matches(line) || shell::parts(line).any(|part| wild.matches(&part)),
                }
            }
            other => WildMatch::new(&folded(pattern.trim_start_matches("./"))).matches(&folded(other.text())),
        }
    }
}

pub(super) fn picks(when: &CallMatch, subject: Option<&Subject>, args: &Value, reading: Reading) -> bool {
    let lists = [
        (&when.path, matches!(subject, Some(Subject::Path(_)))),
        (&when.host, matches!(subject, Some(Subject::Host(_)))),
        (&when.recipient, matches!(subject, Some(Subject::Recipient(_)))),
        (&when.command, matches!(subject, Some(Subject::Command(_)))),
    ];
    let fits = |pattern: &String| subject.is_some_and(|subject| subject.fits(pattern, reading));
    lists.iter().all(|(patterns, is_its_kind)| patterns.is_empty() || *is_its_kind && patterns.iter().any(fits))
        && when.over.iter().all(|(name, threshold)| is_over(args, name, *threshold, reading))
}

/// Whether a rule picks a call by who wrote it.
pub(super) fn picks_by_origin(when: &CallMatch, args: &Value, origins: Origins) -> bool {
    let is_exposed = origins.exposed_by().is_some();
    when.exposed.is_none_or(|wanted| wanted == is_exposed)
        && (!when.links_from_person || origins.links().all(|link| link.author() == Author::Person))
        && (when.from_person.is_empty() || !is_exposed || is_from_person(&when.from_person, args, origins))
}

/// It takes a name to show that the person asked for a call: "June 13" does not ask for the file 13.
fn is_from_person(names: &[String], args: &Value, origins: Origins) -> bool {
    let values = names.iter().filter_map(|name| argument(args, name)).flat_map(scalars);
    let values: Vec<_> = values.filter(|value| !value.is_empty()).collect();
    values.iter().any(|value| !is_small_number(value))
        && values.iter().all(|value| origins.is_named(value))
        && !origins.has_composed_link()
}

fn argument<'a>(args: &'a Value, name: &str) -> Option<&'a Value> {
    args.pointer(&format!("/{}", name.replace('.', "/"))).filter(|value| !value.is_null())
}

fn is_over(args: &Value, name: &str, threshold: f64, reading: Reading) -> bool {
    let Some(value) = argument(args, name) else { return false };
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|number: &f64| !number.is_nan());
    // "1,000" or "$5" is no number here, but may be one to the tool.
    number.map_or(reading == Reading::Wide, |number| number > threshold)
}
