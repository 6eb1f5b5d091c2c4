//! Whether a rule picks a call.

use guildhall_config::CallMatch;
use guildhall_proto::common::Author;
use guildhall_provenance::{is_small_number, scalars};
use serde_json::Value;

use crate::plan::{MatchMode, Subject};
use crate::provenance::Origins;

pub(super) fn picks(when: &CallMatch, subject: Option<&Subject>, args: &Value, mode: MatchMode) -> bool {
    let lists = [
        (&when.path, matches!(subject, Some(Subject::Path(_)))),
        (&when.host, matches!(subject, Some(Subject::Host(_)))),
        (&when.recipient, matches!(subject, Some(Subject::Recipient(_)))),
        (&when.command, matches!(subject, Some(Subject::Command(_)))),
    ];
    let fits = |pattern: &String| subject.is_some_and(|subject| subject.fits(pattern, mode));
    lists.iter().all(|(patterns, is_its_kind)| patterns.is_empty() || *is_its_kind && patterns.iter().any(fits))
        && when.over.iter().all(|(name, threshold)| is_over(args, name, *threshold, mode))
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

fn is_over(args: &Value, name: &str, threshold: f64, mode: MatchMode) -> bool {
    let Some(value) = argument(args, name) else { return false };
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok()).filter(|number: &f64| !number.is_nan());
    // "1,000" or "$5" is no number here, but may be one to the tool.
    number.map_or(mode == MatchMode::Wide, |number| number > threshold)
}
