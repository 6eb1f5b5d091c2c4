//! The config's whole text, for what no form covers.

use axum::Form;
use guildhall_proto::router::GetConfigStatusRequest;
use guildhall_report::CONFIG_FILE;

use super::frame;
use super::review::{self, Edit, client};
use crate::fields::Fields;
use crate::reader::t;
use crate::ui::*;
use crate::visit::{Visit, ask};

/// Tells one text from another. The version does not, since a new key makes a new version too.
fn digest(visit: &Visit) -> String {
    hex::encode(ring::digest::digest(&ring::digest::SHA256, visit.snapshot.document.masked_text().as_bytes()))
}

pub async fn page(visit: Visit) -> Page {
    let editor = sheet("/settings/text")
        .hidden("read", &digest(&visit))
        .editor("text", CONFIG_FILE.to_owned(), visit.snapshot.document.masked_text())
        .submit(t!("review-change"));
    let history = group("links", link("/routes/history", t!("config-history")));
    frame("/settings/text", panel(html![hint(t!("config-text-hint")), editor, history]))
}

pub async fn change(visit: Visit, Form(fields): Form<Fields>) -> Shown {
    let status = ask(client(&visit).get_config_status(GetConfigStatusRequest {})).await?;
    let remarks = html![
        (fields.get("read") != digest(&visit)).then(|| notice(Tone::Warn, t!("changed-meanwhile"))),
        status.refusal.map(|_| notice(Tone::Warn, t!("replaces-refused-edit"))),
    ];
    review::of_edit(&visit, Edit::Text(fields.exact("text")), remarks, "/settings/text").await
}
