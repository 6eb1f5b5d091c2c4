//! The second step: a provider and its key.

use axum::Form;
use axum::response::Response;
use guildhall_setup::{CUSTOM_PROVIDER, NewModel, ProviderChoice, Step, providers};

use super::{onward, progress_of, setup, step_page};
use crate::fields::Fields;
use crate::reader::{Reader, t};
use crate::ui::*;
use crate::visit::Visit;

pub async fn page(visit: Visit, query: Fields) -> Shown {
    let progress = progress_of(&setup(&visit)).await?;
    let (all, has_key) =
        (providers(&progress.config), |it: &ProviderChoice| visit.snapshot.env.get(&it.key_variable).is_some());
    let wanted =
        if query.has("provider") { Some(query.get("provider")) } else { progress.wanted_provider().map(Into::into) };
    let wanted = wanted.map(|name| ProviderChoice::of(&name, &progress.config).name);
    let chosen = all.iter().find(|it| Some(&it.name) == wanted.as_ref()).or(all.iter().find(|it| has_key(it)));
    let Some(chosen) = chosen.or(all.first()) else {
        return Ok(step_page(&progress, Some(Step::Model), Html::default()));
    };

    let offer = |choice: &ProviderChoice| {
        let name = if choice.name == CUSTOM_PROVIDER { t!("setup-other-server") } else { choice.name.clone() };
        tab(&href("/setup/model", &[("provider", &choice.name)]), name, choice.name == chosen.name)
    };
    let mut answers = form("/setup/model").hidden("provider", &chosen.name);
    let asks_address = chosen.needs_address || chosen.usual_address.is_some() || query.has("proxy");
    if asks_address {
        answers = answers.text("base_url", t!("setup-address"), chosen.usual_address.unwrap_or_default());
    }
    let key = match (has_key(chosen), chosen.needs_key) {
        (true, _) => t!("setup-key-or-keep"),
        (false, true) => t!("setup-key"),
        (false, false) => t!("setup-key-if-any"),
    };
    let model = chosen.model.as_deref().and_then(|model| model.split_once('/')).unwrap_or_default().1;
    answers = answers.secret("key", key).text("model", t!("setup-model"), model).hidden("usual_model", model);
    if progress.wanted_provider().is_some() {
        answers = answers.check("for_all", t!("setup-for-all"), false);
    }
    let answers = answers.submit(t!("setup-test-and-save"));
    let proxy = href("/setup/model", &[("provider", &chosen.name), ("proxy", "on")]);
    let proxy = (!asks_address).then(|| link_as("quiet", &proxy, t!("setup-use-proxy")));
    let gaps = progress.gaps.iter().filter(|gap| gap.is_about_a_model());
    let gaps: Html = gaps.map(|gap| notice(Tone::Warn, ticked(&gap.describe(Reader::language())))).collect();
    let body = html![
        gaps.or(notice(Tone::Good, t!("setup-model-is-set"))),
        tabs(all.iter().map(offer)),
        answers,
        hint(t!("setup-model-hint")),
        proxy,
    ];
    Ok(step_page(&progress, Some(Step::Model), card(t!("setup-which-provider"), body)))
}

pub async fn set(visit: Visit, Form(fields): Form<Fields>) -> Result<Response, Problem> {
    let [provider, key, model, base_url] = ["provider", "key", "model", "base_url"].map(|name| fields.get(name));
    let (setup, model) = (setup(&visit), if model == fields.get("usual_model") { String::new() } else { model });
    let model = setup.set_model(&NewModel { provider, key, model, base_url }).await?;
    if fields.has("for_all") {
        setup.give_to_stranded(&model).await?;
    }
    Ok(onward(&[]))
}
