//! A submission as Schema.org JSON-LD.

use guildhall_proto::instant;
use guildhall_proto::workflow::Submission;
use serde_json::{Value, json};

use crate::rules::submission::SubmissionExt;

pub fn describe(subject: &Submission, author: &str, url: &str) -> String {
    let (text, outline) = (subject.text(), subject.outline());
    let field = |key: &str| outline.fields.get(key);
    let date = |key| field(key).filter(|date| date.parse::<jiff::civil::Date>().is_ok()).cloned();
    let approved =
        instant(subject.history.iter().rfind(|step| step.event == "approved").and_then(|step| step.create_time));
    let mut description = json!({
        "@context": "https://schema.org",
        "@type": if text.fiction { "ShortStory" } else { "Article" },
        "headline": outline.title,
        "description": field("excerpt").or(field("description")),
        "author": {"@type": "Person", "name": author},
        "datePublished": date("date").unwrap_or_else(|| approved.strftime("%F").to_string()),
        "dateModified": date("updated"),
        "inLanguage": outline.language,
        "genre": field("genre").or(field("category")),
        "isPartOf": field("series").map(|series| json!({"@type": "CreativeWorkSeries", "name": series})),
        "keywords": outline.tags,
        "image": text.images,
        "url": url,
    });
    if let Value::Object(fields) = &mut description {
        fields.retain(|_, value| ![json!(null), json!(""), json!([])].contains(value));
    }
    // Sites paste this into a script element, which a `</script>` in a title would end.
    format!("{description:#}\n").replace('<', "\\u003c")
}
