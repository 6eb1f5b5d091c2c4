//! The keys in `.env`. They can be written here, and no page shows one.

use axum::Form;
use axum::response::{IntoResponse, Response};
use guildhall_proto::router::{Key, ListKeysRequest, SetKeysRequest};
use tonic::Status;

use super::frame;
use super::review::client;
use crate::fields::Fields;
use crate::pages::saved;
use crate::reader::t;
use crate::ui::*;
use crate::visit::{Visit, ask};

pub async fn page(visit: Visit, query: Fields) -> Shown {
    let keys = ask(client(&visit).list_keys(ListKeysRequest {})).await?.keys;
    let rows = keys.iter().filter(|key| key.is_set || key.is_in_config).map(listed);
    let in_use = group("compact", table([t!("name"), t!("state"), String::new()], rows));
    let write = sheet("/settings/keys")
        .text("name", t!("name"), &query.get("name"))
        .suggest(keys.iter().map(|key| key.name.clone()).collect())
        .help(t!("key-name-help"))
        .secret("value", t!("key-value"))
        .help(t!("key-value-help"))
        .submit(t!("save-key"));
    Ok(frame("/settings/keys", columns(html![card(t!("keys"), in_use), card(t!("write-key"), write)])))
}

fn listed(key: &Key) -> [Html; 3] {
    let name = link(&href("/settings/keys", &[("name", &key.name)]), code(&key.name));
    let remove = form("/settings/keys").hidden("name", &key.name).buttons([(t!("remove"), "ask", "quiet")]);
    match (key.is_set, key.is_from_process) {
        (true, true) => row![code(&key.name), html![badge(Tone::Good, t!("key-set")), aside(t!("key-of-process"))], ""],
        (true, false) => row![name, badge(Tone::Good, t!("key-set")), remove],
        (false, _) => row![name, badge(Tone::Bad, t!("key-missing")), ""],
    }
}

pub async fn change(visit: Visit, Form(fields): Form<Fields>) -> Result<Response, Problem> {
    let name = fields.get("name");
    let value = match fields.get("choice").as_str() {
        "ask" => {
            let remove = form("/settings/keys").hidden("name", &name).buttons([(t!("remove"), "remove", "danger")]);
            let question = html![group("", code(&name)), hint(t!("remove-key-hint")), remove];
            return Ok(Page::review(t!("remove-key"), question).into_response());
        }
        "remove" => String::new(),
        // The service takes an empty value for a removal.
        _ if !fields.has("value") => return Err(Status::invalid_argument(t!("key-empty")).into()),
        _ => fields.get("value"),
    };
    ask(client(&visit).set_keys(SetKeysRequest { keys: [(name, value)].into() })).await?;
    Ok(saved("/settings/keys").into_response())
}
