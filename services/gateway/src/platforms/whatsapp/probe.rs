//! Asks Meta whether a number and its app have all that they need.

use guildhall_config::platforms::whatsapp::{WhatsAppOptions, WhatsAppTemplate};
use guildhall_proto::gateway::ProbeCheck;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::NAME;
use super::api::Api;
use crate::channels::adapter::check;
use crate::channels::error::PlatformError;
use crate::channels::json::Lenient;

const EXPIRY_NOTICE: SignedDuration = SignedDuration::from_hours(14 * 24);

/// What must hold before the account is of any use.
pub async fn of_number(api: &Api) -> Result<Vec<ProbeCheck>, PlatformError> {
    let is_registered = api.number("platform_type").await?["platform_type"] == "CLOUD_API";
    let remedy = "the number is not registered for the Cloud API: register it on the app's API Setup page";
    Ok(vec![check("number", is_registered, "it is registered for the Cloud API", remedy)])
}

/// What can be put right later.
pub async fn of_app(api: &Api, options: &WhatsAppOptions) -> Vec<ProbeCheck> {
    let (number, token) = tokio::join!(api.number("health_status,webhook_configuration"), api.token_facts());
    let mut checks = vec![asked("expiry", token, |token| expiry(&token["data"], Timestamp::now()))];
    let number = match number {
        Ok(number) => number,
        Err(error) => return checks.into_iter().chain([check("health", false, "", error.detail)]).collect(),
    };
    let entities = number["health_status"]["entities"].items();
    let id_of = |kind: &str| entities.iter().find(|it| it["entity_type"] == kind).map(|it| it["id"].written());
    let (business, app) = (id_of("WABA").unwrap_or_default(), id_of("APP").unwrap_or_default());
    checks.extend([judged("health", health(entities)), judged("webhook", address(&number["webhook_configuration"]))]);
    let apps = api.get(&format!("{business}/subscribed_apps"), &[]).await;
    checks.push(asked("subscription", apps, |apps| subscription(apps, &business, &app)));
    checks.push(match &options.template {
        Some(wanted) => {
            let found = api.get(&format!("{business}/message_templates"), &[("name", wanted.name.as_str())]).await;
            asked("template", found, |found| template(found["data"].items(), wanted))
        }
        None => judged("template", Ok("none is set, so after 24 hours a post waits until the person writes".into())),
    });
    checks
}

/// What is well, or else what is wrong and its remedy.
type Verdict = Result<String, String>;

fn judged(name: &str, verdict: Verdict) -> ProbeCheck {
    ProbeCheck { name: name.to_owned(), passed: verdict.is_ok(), detail: verdict.unwrap_or_else(|fault| fault) }
}

fn asked(name: &str, answer: Result<Value, PlatformError>, judge: impl Fn(&Value) -> Verdict) -> ProbeCheck {
    judged(name, answer.map_err(|error| error.detail).and_then(|answer| judge(&answer)))
}

/// The token that the API Setup page shows lasts a day at most.
fn expiry(token: &Value, now: Timestamp) -> Verdict {
    let end = token["expires_at"].as_i64().filter(|second| *second > 0).and_then(|it| Timestamp::from_second(it).ok());
    match end {
        None => Ok("the token never expires".to_owned()),
        Some(end) if end.duration_since(now) > EXPIRY_NOTICE => Ok(format!("the token expires at {end}")),
        Some(end) => Err(format!("the token expires at {end}: make a system user's token that never expires")),
    }
}

fn health(entities: &[Value]) -> Verdict {
    let blocked = entities.iter().filter(|entity| entity["can_send_message"] == "BLOCKED");
    let words = |error: &Value| format!("{} {}", error["error_description"].text(), error["possible_solution"].text());
    let faults: Vec<String> = blocked.flat_map(|entity| entity["errors"].items()).map(words).collect();
    if faults.is_empty() {
        Ok("Meta lets it send".to_owned())
    } else {
        Err(format!("Meta holds back some or all of its messages: {}", faults.join(" ")))
    }
}

/// A number's own address goes before its business account's, and that before its app's.
fn address(addresses: &Value) -> Verdict {
    let (url, path) = (
        addresses.first_text(&["phone_number", "whatsapp_business_account", "application"]),
        format!("/platforms/{NAME}"),
    );
    // The query may hold a proxy's secret.
    match url.split('?').next().unwrap_or_default() {
        url if url.contains(&path) => Ok(format!("Meta calls {url}")),
        url => Err(format!(
            "no message can arrive, because Meta calls {}: while Guildhall runs, save https://YOUR-HOST{path} on the \
             app's WhatsApp Configuration page, and subscribe to `messages`. The verify token is the phone \
             number's id, unless verifyToken is set",
            if url.is_empty() { "no address" } else { url }
        )),
    }
}

fn subscription(apps: &Value, business: &str, app: &str) -> Verdict {
    if apps["data"].items().iter().any(|it| it["whatsapp_business_api_data"]["id"].written() == app) {
        return Ok("the app gets this account's messages".to_owned());
    }
    Err(format!(
        "no message can arrive, because the app is not subscribed to the WhatsApp account: in Meta's Graph API \
         Explorer, POST to {business}/subscribed_apps with this token"
    ))
}

fn template(found: &[Value], WhatsAppTemplate { name, language, variable }: &WhatsAppTemplate) -> Verdict {
    let template = found.iter().find(|it| it["name"] == **name && it["language"] == **language);
    let template =
        template.ok_or_else(|| format!("there is no template {name} in {language}: make it in WhatsApp Manager"))?;
    let texts = template["components"].items().iter().map(|component| component["text"].text());
    let variables: Vec<&str> =
        texts.flat_map(|text| text.split("{{").skip(1)).filter_map(|rest| Some(rest.split_once("}}")?.0)).collect();
    match template["status"].text() {
        "APPROVED" if variables == variable.as_deref().as_slice() => Ok(format!("{name} is approved")),
        "APPROVED" => Err(format!(
            "{name} has the variables {variables:?}: use a template with one in its body and name it in \
             template.variable, or one with none and leave that key out"
        )),
        status => Err(format!("{name} is {}, and only an approved template can be sent", status.to_lowercase())),
    }
}
