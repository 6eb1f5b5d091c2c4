//! Who runs the team, and its language and time zone.

use axum::Form;
use guildhall_config::EXAMPLE_PLATFORM;
use guildhall_text::{Language, say};

use super::draft::{Draft, entries};
use super::{frame, review};
use crate::fields::Fields;
use crate::reader::t;
use crate::ui::*;
use crate::visit::Visit;

const ZONE: [&str; 3] = ["agents", "defaults", "userTimezone"];

pub async fn page(visit: Visit) -> Page {
    let draft = Draft::of(&visit);
    let languages = Language::ALL.map(|language| (language.tag(), say!(language, "language-name")));
    let languages = [("", t!("language-of-each"))].into_iter().chain(languages).collect();
    let zones = jiff::tz::db().available().map(|name| name.to_string()).collect();
    let team = sheet("/settings/owners")
        .lines("owners", t!("owners"), &draft.texts(&["owners"]))
        .help(t!("owners-help", platform = EXAMPLE_PLATFORM))
        .select("language", t!("team-language"), languages, &draft.text(&["language"]))
        .help(t!("team-language-help"))
        .text("zone", t!("time-zone"), &draft.text(&ZONE))
        .placeholder("UTC".to_owned())
        .suggest(zones)
        .help(t!("time-zone-help"));
    frame("/settings/owners", panel(team.review()))
}

pub async fn change(visit: Visit, Form(fields): Form<Fields>) -> Shown {
    let mut draft = Draft::of(&visit);
    if let Some(owners) = fields.changed("owners") {
        draft.set(&["owners"], entries(&owners));
    }
    draft.take_text(&fields, "language", &["language"]);
    draft.take_text(&fields, "zone", &ZONE);
    review::of_patch(&visit, draft.into_patch(), "/settings/owners").await
}
