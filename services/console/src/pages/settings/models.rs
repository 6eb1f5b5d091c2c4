//! The model that answers, and those that are tried when it fails.

use axum::Form;
use guildhall_config::Agent;
use guildhall_config::catalogue::{PRESETS, today};
use serde_json::{Value, json};
use tonic::Status;

use super::draft::{Draft, as_text, entries};
use super::{frame, review};
use crate::fields::Fields;
use crate::pages::names;
use crate::reader::t;
use crate::ui::*;
use crate::visit::Visit;

const TEAM_MODEL: [&str; 3] = ["agents", "defaults", "model"];

pub async fn page(visit: Visit) -> Page {
    let chosen = fields(sheet("/settings"), &visit, Draft::of(&visit).get(&TEAM_MODEL), t!("team-model-help"));
    let rows = visit.config().agents.list.iter().map(|agent| {
        let address = href("/agents/settings", &[("agent", &agent.id)]);
        let own = agent.model.is_some().then(|| html![" ", badge(Tone::Plain, t!("own-model"))]);
        row![link_as("subject", &address, names::agent(&visit, &agent.id)), html![in_use(&visit, agent), own]]
    });
    let add = group("buttons", link_as("button", "/setup/model", t!("add-provider")));
    let in_use = html![group("compact", table([t!("agent"), t!("model")], rows)), add];
    frame("/settings", columns(html![card(t!("team-model"), chosen.review()), card(t!("models-in-use"), in_use)]))
}

pub async fn change(visit: Visit, Form(fields): Form<Fields>) -> Shown {
    let mut draft = Draft::of(&visit);
    take(&mut draft, &fields, &TEAM_MODEL)?;
    review::of_patch(&visit, draft.into_patch(), "/settings").await
}

/// The models that an agent tries, in order.
pub fn in_use(visit: &Visit, agent: &Agent) -> Html {
    let document = &visit.snapshot.document;
    let models = visit.config().models_in(agent, document.env(), today());
    let arrow = |place: usize| if place == 0 { "" } else { " → " };
    let chain = models.iter().enumerate().map(|(place, model)| html![arrow(place), code(document.conceal(model))]);
    chain.collect::<Html>().or(html![t!("model-by-key")])
}

/// A model's two fields. `written` is a name, or a name with its fallbacks.
pub fn fields(form: FormView, visit: &Visit, written: &Value, help: String) -> FormView {
    let (primary, fallbacks) = parts(written);
    form.text("model", t!("model"), &primary)
        .suggest(known(visit))
        .help(help)
        .lines("fallbacks", t!("fallbacks"), &fallbacks)
        .help(t!("fallbacks-help"))
}

/// Sets the model at `keys` from those fields.
pub fn take(draft: &mut Draft, fields: &Fields, keys: &[&str]) -> Result<(), Status> {
    let (new_primary, new_fallbacks) = (fields.changed("model"), fields.changed("fallbacks"));
    if new_primary.is_none() && new_fallbacks.is_none() {
        return Ok(());
    }
    let (primary, fallbacks) = parts(draft.get(keys));
    let (primary, fallbacks) = (new_primary.unwrap_or(primary), new_fallbacks.map_or(fallbacks, |it| entries(&it)));
    match (primary.is_empty(), fallbacks.is_empty()) {
        (true, false) => return Err(Status::invalid_argument(t!("fallbacks-need-model"))),
        (false, false) => draft.set(keys, json!({ "primary": primary, "fallbacks": fallbacks })),
        (_, true) => draft.set_text(keys, &primary),
    }
    Ok(())
}

fn parts(written: &Value) -> (String, Vec<String>) {
    let fallbacks = written["fallbacks"].as_array().into_iter().flatten().map(as_text).collect();
    (as_text(written.get("primary").unwrap_or(written)), fallbacks)
}

/// The models of the providers that are set up.
pub fn known(visit: &Visit) -> Vec<String> {
    let (config, document, today) = (visit.config(), &visit.snapshot.document, today());
    let declared = config.models.providers.iter().flat_map(|(name, provider)| {
        provider.models.iter().map(move |model| document.conceal(&format!("{name}/{}", model.id)))
    });
    let listed = PRESETS.iter().filter(|preset| config.has_key(preset, document.env())).flat_map(|preset| {
        let serving = config.models.catalogue.table().of_provider(preset.name).filter(|(_, it)| !it.has_ended(today));
        serving.map(|(id, _)| format!("{}/{id}", preset.name))
    });
    declared.chain(listed).collect()
}
