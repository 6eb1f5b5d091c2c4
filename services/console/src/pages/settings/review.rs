//! The review that every change of the config passes: a dry run, and then the same change on the same version.

use axum::Form;
use guildhall_proto::router::config_service_client::ConfigServiceClient;
use guildhall_proto::router::{
    ChangeOptions, ChangeOutcome, ConfigChange, ConfigDifference, ConfigFinding, PatchConfigRequest,
    ReplaceConfigRequest,
};
use guildhall_report::CONFIG_FILE;
use guildhall_rpc::{Channel, Role};
use serde_json::Value;
use tonic::{Code, Status};

use crate::fields::Fields;
use crate::pages::{Done, saved};
use crate::reader::{phrase_for, t};
use crate::ui::*;
use crate::visit::{Visit, ask};

pub enum Edit {
    Patch(String),
    /// The file's whole text.
    Text(String),
}

pub fn client(visit: &Visit) -> ConfigServiceClient<Channel> {
    ConfigServiceClient::new(visit.clients.channel(Role::Router))
}

async fn send(visit: &Visit, edit: &Edit, options: ChangeOptions) -> Result<ConfigChange, Status> {
    let (mut client, options) = (client(visit), Some(options));
    let change = match edit {
        Edit::Patch(patch) => {
            ask(client.patch_config(PatchConfigRequest { patch: patch.clone(), options })).await.map(|it| it.change)
        }
        Edit::Text(text) => {
            // A browser sends line endings of its own, whichever the file has.
            let text = text.replace("\r\n", "\n");
            let has_returns = visit.snapshot.document.masked_text().contains("\r\n");
            let text = if has_returns { text.replace('\n', "\r\n") } else { text };
            ask(client.replace_config(ReplaceConfigRequest { text, options })).await.map(|it| it.change)
        }
    };
    match change {
        Err(status) if status.code() == Code::Aborted => Err(Status::aborted(t!("config-overtaken"))),
        other => other.map(Option::unwrap_or_default),
    }
}

/// What a patch would do, with the button that applies it and then leads to `next`.
pub async fn of_patch(visit: &Visit, patch: Value, next: &str) -> Shown {
    of_edit(visit, Edit::Patch(patch.to_string()), Html::default(), next).await
}

/// The same for any edit, under a remark.
pub async fn of_edit(visit: &Visit, edit: Edit, remark: Html, next: &str) -> Shown {
    let options = ChangeOptions { base_version: visit.snapshot.version, dry_run: true, ..ChangeOptions::default() };
    let change = send(visit, &edit, options).await?;
    let apply = form("/settings/apply").hidden("next", next).hidden("base", &change.base_version.to_string());
    let apply = match &edit {
        Edit::Patch(patch) => apply.hidden("patch", patch),
        Edit::Text(text) => apply.hidden("text", text),
    };
    let decision = match change.outcome() {
        ChangeOutcome::Unchanged => return Ok(Page::review(t!("review-change"), empty(t!("nothing-changed")))),
        ChangeOutcome::Invalid => hint(t!("mend-and-review")),
        _ if change.concerns.is_empty() => apply.submit(t!("apply")),
        _ => apply.buttons([(t!("apply-anyway"), "", "danger")]),
    };
    Ok(Page::review(
        t!("review-change"),
        html![remark, objections(&change), change.difference.as_ref().map(effects), decision],
    ))
}

/// The person has seen the change's concerns in its review, so it is confirmed.
pub async fn apply(visit: Visit, Form(fields): Form<Fields>) -> Done {
    let base_version = fields.get("base").parse().ok().filter(|&version: &u64| version > 0);
    let base_version = base_version.ok_or_else(|| Status::invalid_argument(t!("version-invalid")))?;
    let edit = if fields.has("patch") { Edit::Patch(fields.exact("patch")) } else { Edit::Text(fields.exact("text")) };
    let change =
        send(&visit, &edit, ChangeOptions { base_version, confirmed: true, ..ChangeOptions::default() }).await?;
    if matches!(change.outcome(), ChangeOutcome::Applied | ChangeOutcome::Unchanged) {
        return Ok(saved(&fields.get("next")));
    }
    let reasons: Vec<String> = change.errors.into_iter().map(|error| error.message).collect();
    Err(Status::failed_precondition(t!("change-refused", reasons = reasons.join("\n"))).into())
}

fn objections(change: &ConfigChange) -> Html {
    let finding = |tone: Tone, title: String, finding: &ConfigFinding| {
        let place = location(&finding.config_path, CONFIG_FILE, (finding.line > 0).then_some(finding.line));
        html![notice(tone, html![strong(title), " ", ticked(&finding.message), aside(place)]), fix(&finding.fix)]
    };
    let errors = change.errors.iter().map(|error| finding(Tone::Bad, t!("config-error"), error));
    let warnings = change.new_warnings.iter().map(|warning| finding(Tone::Warn, t!("new-warning"), warning));
    // The last concern only counts the new warnings, which are shown themselves.
    let concerns = change.concerns.iter().take(change.concerns.len().saturating_sub(warnings.len().min(1)));
    let concerns = concerns.map(|concern| notice(Tone::Warn, html![strong(t!("large-removal")), " ", concern]));
    errors.chain(concerns).chain(warnings).collect()
}

/// How two configs differ: in text, in who gets which message, and in who may do what.
pub fn effects(difference: &ConfigDifference) -> Html {
    let routes = difference
        .routes
        .iter()
        .map(|route| row![&route.message, in_words("reason", &route.before), in_words("reason", &route.after)]);
    let more = (difference.more_routes > 0).then(|| aside(t!("more-routes", count = difference.more_routes)));
    let moved =
        difference.permissions.iter().map(|it| row![&it.subject, permissions(&it.gained), permissions(&it.lost)]);
    html![
        diff(&difference.diff),
        titled(t!("moved-permissions"), table([t!("who"), t!("gains"), t!("loses")], moved)),
        titled(t!("moved-routes"), html![table([t!("message"), t!("before"), t!("after")], routes), more]),
    ]
}

fn permissions(permissions: &[String]) -> String {
    permissions.iter().map(|permission| in_words("state", permission)).collect::<Vec<_>>().join(", ")
}

/// The router ends some texts with one of its own words, as in `exec (red)`. This puts that word's phrase there.
fn in_words(prefix: &str, text: &str) -> String {
    let parts = text.strip_suffix(')').and_then(|text| text.rsplit_once(" ("));
    let worded = parts.and_then(|(start, word)| Some(format!("{start} ({})", phrase_for(prefix, word)?)));
    worded.unwrap_or_else(|| text.to_owned())
}
