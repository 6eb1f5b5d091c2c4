//! The config's whole text, for what no form covers.

use axum::Form;
use guildhall_report::CONFIG_FILE;

use super::frame;
use super::review::{self, Edit};
use crate::fields::Fields;
use crate::reader::t;
use crate::ui::*;
use crate::visit::Visit;

pub async fn page(visit: Visit) -> Page {
    let editor = sheet("/settings/text")
        .hidden("version", &visit.snapshot.version.to_string())
        .editor("text", CONFIG_FILE.to_owned(), visit.snapshot.document.masked_text())
        .submit(t!("review-change"));
    let history = group("links", link("/routes/history", t!("config-history")));
    frame("/settings/text", panel(html![hint(t!("config-text-hint")), editor, history]))
}

pub async fn change(visit: Visit, Form(fields): Form<Fields>) -> Shown {
    let is_stale = fields.get("version") != visit.snapshot.version.to_string();
    let remark = is_stale.then(|| notice(Tone::Warn, t!("changed-meanwhile")));
    review::of_edit(&visit, Edit::Text(fields.exact("text")), remark.into(), "/settings/text").await
}
