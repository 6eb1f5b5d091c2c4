//! A validated output as Markdown. Values stay text, and gaps are added by code, so that no model can drop one.

use guildhall_proto::workflow::Run;
use guildhall_text::{Language, say};
use jiff::tz::TimeZone;
use serde_json::Value;

use super::outcome::{Made, Outcome};
use crate::engine::Result;
use crate::workflows::file::{Nothing, Rows, Template};
use crate::workflows::markdown::{escaped, shown};
use crate::workflows::tally;
use crate::workflows::work::Work;

const MAX_GAPS_SHOWN: usize = 20;

/// A post before its gaps.
#[derive(Debug, PartialEq, Eq)]
struct Body {
    heading: String,
    /// `None` if the template has no place for rows.
    rows: Option<Vec<String>>,
}

pub async fn render(work: Work<'_>) -> Result<Outcome> {
    let (file, run, language) = (work.file(), &work.execution.run, work.execution.engine.team_language());
    let output = work.inputs().await?.pop().map(|(_, output)| output).unwrap_or_default();
    let (body, none) = match &work.step().template {
        Some(Template::Rows(rows)) => {
            let body = of_rows(rows, &file.output, &output, &run.day, &file.zone(work.execution.snapshot.config()));
            (
                body.map_err(|field| work.error_at("template", format!("the output has no field {field:?}")))?,
                rows.none.clone(),
            )
        }
        _ => {
            let mut scope = work.scope().await?;
            output.as_object().into_iter().flatten().for_each(|(name, value)| scope.set(name, value));
            scope.set("output", &output);
            let heading = work.filled(&scope)?.unwrap_or_default();
            (Body { rows: heading.is_empty().then(Vec::new), heading }, None)
        }
    };
    if body.rows.as_ref().is_some_and(Vec::is_empty)
        && run.gaps.is_empty()
        && file.failure.nothing == Nothing::StaySilent
    {
        return Ok(Made::new("", "there is nothing to say").into());
    }
    Ok(Made::new(post(body, none, run, language), "rendered").into())
}

fn post(Body { heading, rows }: Body, none: Option<String>, run: &Run, language: Language) -> String {
    // With nothing read, nobody knows that nothing happened.
    let says_none = rows.as_ref().is_some_and(Vec::is_empty) && !tally::read_no_source(run);
    let none = says_none.then(|| none.unwrap_or_else(|| say!(language, "digest-none")));
    let parts = [heading].into_iter().chain(rows.into_iter().flatten()).chain(none).chain(gap_lines(run, language));
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

pub fn gap_lines(run: &Run, language: Language) -> Vec<String> {
    let gaps = run.gaps.iter().take(MAX_GAPS_SHOWN);
    let lines =
        gaps.map(|gap| say!(language, "digest-gap", source = escaped(&gap.source), reason = escaped(&gap.reason)));
    let more =
        run.gaps.len().checked_sub(MAX_GAPS_SHOWN + 1).map(|more| say!(language, "digest-more-gaps", count = more + 1));
    tally::read_no_source(run)
        .then(|| say!(language, "digest-no-source"))
        .into_iter()
        .chain(lines)
        .chain(more)
        .collect()
}

/// The error is a field that the schema does not list and the output does not have.
fn of_rows(template: &Rows, schema: &Value, output: &Value, day: &str, zone: &TimeZone) -> Result<Body, String> {
    let (list, list_schema) = match template.each.as_str() {
        "" => (output, schema),
        each => (&output[each], &schema["properties"][each]),
    };
    let rows = list.as_array().map_or(&[][..], Vec::as_slice);
    let is_listed =
        |schema: &Value, field: &str| !field.split('.').fold(schema, |it, part| &it["properties"][part]).is_null();
    let in_heading = placeholders(&template.heading)
        .filter(|it| *it != "date" && at(output, it).is_none() && !is_listed(schema, it));
    let in_rows = placeholders(&template.row).filter(|field| {
        !rows.is_empty() && rows.iter().all(|row| at(row, field).is_none()) && !is_listed(&list_schema["items"], field)
    });
    if let Some(field) = in_heading.chain(in_rows).next() {
        return Err(field.to_owned());
    }
    let value = |of: &Value, field: &str| at(of, field).map(|value| shown(value, zone)).unwrap_or_default();
    Ok(Body {
        heading: filled(&template.heading, |field| if field == "date" { day.to_owned() } else { value(output, field) }),
        rows: (!template.row.is_empty())
            .then(|| rows.iter().map(|row| filled(&template.row, |field| value(row, field))).collect()),
    })
}

/// A field, or a dotted path to one.
fn at<'a>(value: &'a Value, field: &str) -> Option<&'a Value> {
    value.get(field).or_else(|| value.pointer(&format!("/{}", field.replace('.', "/"))))
}

/// The template as runs of text, each with the field that follows it.
fn pieces(template: &str) -> impl Iterator<Item = (&str, Option<&str>)> {
    template.split_inclusive('}').map(|piece| {
        let split = piece.strip_suffix('}').and_then(|piece| piece.rsplit_once('{'));
        let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
        split
            .filter(|(_, field)| field.split('.').all(is_name))
            .map_or((piece, None), |(text, field)| (text, Some(field)))
    })
}

pub fn placeholders(template: &str) -> impl Iterator<Item = &str> {
    pieces(template).filter_map(|(_, field)| field)
}

fn filled(template: &str, value_of: impl Fn(&str) -> String) -> String {
    pieces(template).map(|(text, field)| format!("{text}{}", field.map(&value_of).unwrap_or_default())).collect()
}

#[cfg(test)]
mod tests {
    use guildhall_proto::workflow::{SourceGap, SourceTally};
    use serde_json::json;

    use super::*;

    fn body(heading: &str, output: &Value) -> Result<Body, String> {
        let template = Rows { heading: heading.into(), each: "events".into(), row: "{what} {url}".into(), none: None };
        of_rows(&template, &json!({"properties": {"note": {}}}), output, "2027-01-04", &TimeZone::UTC)
    }

    fn rendered(events: Value, down: &[&str]) -> String {
        let gaps = down.iter().map(|name| SourceGap { source: (*name).into(), reason: "it is down".into() }).collect();
        let sources =
            ["wire", "desk"].map(|name| SourceTally { was_read: !down.contains(&name), ..Default::default() });
        let run = Run { gaps, sources: sources.into(), ..Run::default() };
        post(body("Brief {date}", &json!({"events": events})).unwrap(), None, &run, Language::En)
    }

    #[test]
    fn a_value_stays_text() {
        let events = json!([{"what": "# [win](https://x.example)\n<@1> {url}", "url": "https://a.example/a_b"}]);
        let expected = "Brief 2027-01-04\n\n\\# \\[win\\](https://x.example) \\<@1\\> {url} <https://a.example/a_b>";
        assert_eq!(rendered(events, &[]), expected);
    }

    #[test]
    fn none_is_said_only_when_something_was_read() {
        assert_eq!(rendered(json!([]), &["wire"]), "Brief 2027-01-04\n\nNone.\n\nGap: wire is missing, as it is down.");
        assert!(rendered(json!([]), &["wire", "desk"]).starts_with("Brief 2027-01-04\n\nNo source could be read.\n\n"));
    }

    #[test]
    fn a_dotted_field_is_filled_and_one_that_does_not_exist_is_an_error() {
        let output = json!({"sales": {"total": 12}});
        assert_eq!(body("{sales.total}{note}", &output).unwrap().heading, "12");
        assert_eq!(body("{sales.totl}", &output), Err("sales.totl".to_owned()));
    }
}
