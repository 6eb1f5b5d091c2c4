//! The `fetch` step: JSON, a table or a page from one of the workflow's sources.

use std::collections::HashSet;

use guildhall_bounds::html::{self, Page};
use guildhall_proto::tools::FetchResponse;
use guildhall_text::table::{self, Table};
use guildhall_text::{Language, excerpt, folded};
use serde_json::{Value, json};
use unicode_normalization::UnicodeNormalization;
use url::Url;

use super::outcome::{Made, Outcome};
use super::request::{self, Answer, Outage};
use crate::engine::Result;
use crate::workflows::file::{Format, Source, SourceDown, is_for_a_key};
use crate::workflows::tally::{self, Finding};
use crate::workflows::work::Work;

const TOTALS: [&str; 8] = ["total", "totals", "grandtotal", "sum", "합계", "총계", "총합", "총합계"];

pub async fn fetch(work: Work<'_>) -> Result<Outcome> {
    let source = work.file().sources.iter().find(|source| Some(&source.name) == work.step().source.as_ref());
    let source = source.ok_or_else(|| work.error_at("source", "there is no such source"))?;
    let (url, request) = address(work, source).await?;
    let read = match request::ask(work.execution, source, url.as_str(), &request).await? {
        Answer::Body(answer) => read(source, &work.version.stored.text, answer).await?,
        Answer::Read(value) => Ok((value, String::new())),
        Answer::Down(outage) => Err(outage),
    };
    let nothing = if source.format == Format::Csv { json!([]) } else { Value::Null };
    outcome_of_source(work, &source.name, request, read, nothing).await
}

/// What follows from one answer of a source, which comes with a remark for the trace.
pub async fn outcome_of_source(
    work: Work<'_>,
    source: &str,
    request: String,
    read: Result<(Value, String), Outage>,
    nothing: Value,
) -> Result<Outcome> {
    let (execution, file, step, source) = (work.execution, work.file(), work.step(), source.to_owned());
    let outage = match read {
        Err(outage) => outage,
        Ok((value, remark)) => match execution.engine.schema_errors(step.schema.as_ref(), &value).await?.first() {
            Some(error) => Outage::Unreadable(format!("its answer does not meet the step's schema: {error}")),
            None => {
                let items = value.as_array().map_or(1, Vec::len);
                let (note, findings) =
                    (format!("{items} from {source}{remark}"), vec![Finding::Read { source, items }]);
                return Ok(Made { findings, request, ..Made::new(value, &note) }.into());
            }
        },
    };
    let note = format!("{source}: {}", outage.describe(Language::En));
    if !execution.is_last_try(file, work.unit) || file.failure.source_down == SourceDown::Fail {
        return Ok(Outcome::Failed { reason: note, request });
    }
    let item = work.item().await?.zip(work.unit.item);
    let what = item.map_or_else(|| source.clone(), |(item, index)| tally::label(&source, &item, index));
    let findings = vec![
        Finding::Gap { what, reason: outage.describe(execution.engine.team_language()) },
        Finding::Down { source },
    ];
    Ok(Made { findings, request, is_missing: true, ..Made::new(step.otherwise.clone().unwrap_or(nothing), &note) }
        .into())
}

/// The address, and the request's name, which leaves out the source's own address since that may hold a key.
async fn address(work: Work<'_>, source: &Source) -> Result<(Url, String)> {
    let (step, scope) = (work.step(), work.scope().await?);
    let own = step.url.as_deref().map(|url| scope.address(url.trim())).transpose().map_err(work.at("url"))?;
    let mut url = within(source, own.as_deref()).map_err(|why| work.error_at("url", why))?;
    let mut query = url::form_urlencoded::Serializer::new(String::new());
    for (key, template) in step.query.iter().flatten() {
        let value = scope.text(template).map_err(work.at("query"))?;
        url.query_pairs_mut().append_pair(key, &value);
        query.append_pair(key, &value);
    }
    let parts = [source.name.clone(), own.unwrap_or_default(), query.finish()];
    Ok((url, parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")))
}

/// An address may come from a model or a webhook. It stays on the source's site and, if it is sent keys, in its folder.
fn within(source: &Source, own: Option<&str>) -> Result<Url, String> {
    let base = Url::parse(&source.url).map_err(|error| error.to_string())?;
    let Some(own) = own else { return Ok(base) };
    let outside = || format!("{:?} is outside the source {}", excerpt(own, 200), source.name);
    let (url, folder) = (base.join(own).map_err(|_| outside())?, base.join("./").map_err(|_| outside())?);
    let is_inside =
        url.origin() == base.origin() && (source.headers.is_empty() || url.path().starts_with(folder.path()));
    if is_inside { Ok(url) } else { Err(outside()) }
}

/// `written` is the workflow's file.
async fn read(source: &Source, written: &str, answer: FetchResponse) -> Result<Result<(Value, String), Outage>> {
    let charset = answer
        .content_type
        .to_lowercase()
        .split_once("charset=")
        .map(|(_, it)| it.trim_matches(['"', ';', ' ']).to_owned());
    let Some(text) = guildhall_media::text::decode(&answer.body, charset.as_deref()).map(|it| it.text.into_owned())
    else {
        return Ok(Err(Outage::Unreadable("it is not text".to_owned())));
    };
    let is_page = ["<!doctype html", "<html"].iter().any(|start| excerpt(&text, 20).to_lowercase().starts_with(start));
    let read = match source.format {
        Format::Page => {
            let (url, plain) = (answer.url.clone(), !answer.content_type.contains("html") && !text.contains("</"));
            let text = if plain { Ok(text) } else { Outage::of_reading(html::text(&Page { url, html: text }).await)? };
            return Ok(text.map(|text| {
                (
                    json!({"source": source.name, "url": shown(source, written, &answer.url), "text": text}),
                    String::new(),
                )
            }));
        }
        _ if is_page => Err("it answered with a web page, as a site does that wants a sign-in".to_owned()),
        Format::Csv => table::read(&text).map_err(|error| error.to_string()).and_then(rows),
        Format::Json | Format::Feed => serde_json::from_str(&text)
            .map(|value| (value, String::new()))
            .map_err(|error| format!("it is not JSON: {error}")),
    };
    Ok(read.map_err(Outage::Unreadable))
}

/// A page's address goes to models and into posts. So it loses each of the source's own query values that may be a key:
/// one that came from a variable, or whose name says so.
fn shown(source: &Source, written: &str, page: &str) -> String {
    let (Ok(own), Ok(mut page)) = (Url::parse(&source.url), Url::parse(page)) else { return String::new() };
    let pairs =
        own.query_pairs().filter(|(name, value)| is_for_a_key(name) || !written.contains(&format!("{name}={value}")));
    let hidden: HashSet<_> = pairs.map(|(name, _)| name).collect();
    let is_shown = |pair: &&str| url::form_urlencoded::parse(pair.as_bytes()).all(|(name, _)| !hidden.contains(&name));
    let query = page.query().unwrap_or_default().split('&').filter(is_shown).collect::<Vec<_>>().join("&");
    page.set_query((!query.is_empty()).then_some(&query));
    // Neither fails on a web address.
    (_, _) = (page.set_username(""), page.set_password(None));
    page.into()
}

/// Each row as an object of text, by the names of the columns. A last row of totals would double every sum.
fn rows(Table { header, mut rows, mut skipped_lines }: Table) -> Result<(Value, String), String> {
    let is_total = |row: &mut table::Row| {
        let label = row.cells.iter().find(|cell| !cell.is_empty()).map(|cell| folded(cell).replace([' ', ':'], ""));
        label.is_some_and(|label| TOTALS.contains(&label.as_str()))
    };
    if rows.len() > 1 {
        skipped_lines.extend(rows.pop_if(is_total).map(|row| row.line));
    }
    let named = |(index, name): (usize, &String)| {
        if name.is_empty() { format!("column{}", index + 1) } else { name.nfc().collect() }
    };
    let (names, mut seen): (Vec<String>, _) = (header.iter().enumerate().map(named).collect(), HashSet::new());
    if let Some(twice) = names.iter().find(|name| !seen.insert(*name)) {
        return Err(format!("two of its columns are named {twice:?}; rename one"));
    }
    let object =
        |row: table::Row| Value::Object(names.iter().cloned().zip(row.cells.into_iter().map(Value::from)).collect());
    let remark = if skipped_lines.is_empty() {
        String::new()
    } else {
        format!("; lines {skipped_lines:?} were taken for titles or totals")
    };
    Ok((rows.into_iter().map(object).collect(), remark))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_last_row_of_totals_is_left_out_and_named() {
        let read = rows(table::read("지점,매출\nTotal,1\n역삼,2\n합 계,3\n").unwrap()).unwrap();
        assert_eq!((read.0.as_array().unwrap().len(), read.1.contains("[4]")), (2, true));
    }

    #[test]
    fn a_pages_address_is_shown_without_its_sources_keys() {
        let url = "https://a.example/view?board=news&serviceKey=1234&k=5678&q=삼성";
        let (source, written) = (Source { url: url.into(), ..Source::default() }, url.replace("5678", "${KEY}"));
        let page = Url::parse(&format!("{url}&id=7")).unwrap();
        assert_eq!(
            shown(&source, &written, page.as_str()),
            "https://a.example/view?board=news&q=%EC%82%BC%EC%84%B1&id=7"
        );
    }

    #[test]
    fn an_address_stays_on_its_sources_site_and_a_key_in_its_folder() {
        let source = |headers| {
            serde_json::from_value(json!({"name": "api", "url": "https://a.example/v1/list", "headers": headers}))
                .unwrap()
        };
        let (open, keyed): (Source, Source) = (source(json!({})), source(json!({"Authorization": "${KEY}"})));
        assert_eq!(within(&keyed, Some("shops/7")).unwrap().as_str(), "https://a.example/v1/shops/7");
        assert!(within(&open, Some("https://a.example/news/1")).is_ok());
        for outside in
            ["//b.example/v1/", "https://a.example.b.example/v1/", "http://a.example/v1/", "../admin", "%2e%2e/admin"]
        {
            assert!(within(&keyed, Some(outside)).is_err(), "{outside}");
        }
    }
}
