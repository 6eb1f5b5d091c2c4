//! The first step: a language and a template.

use axum::Form;
use axum::response::Response;
use guildhall_setup::Step;
use guildhall_setup::templates::Template;
use guildhall_text::{Language, say};

use super::{button, onward, progress_of, setup, step_page};
use crate::fields::Fields;
use crate::reader::{Reader, t};
use crate::ui::*;
use crate::visit::Visit;

pub async fn page(visit: Visit) -> Shown {
    let (progress, language) = (progress_of(&setup(&visit)).await?, Reader::language());
    let switch = |other: Language| {
        let choice = form("/language").hidden("language", other.tag()).hidden("next", "/setup/team");
        choice.buttons([(say!(other, "language-name"), "", if other == language { "primary" } else { "" })])
    };
    let languages = html![
        group("buttons", Language::ALL.map(switch).into_iter().collect::<Html>()),
        hint(t!("setup-language-hint"))
    ];
    let choice = |template: &str| form("/setup/team").hidden("template", template).hidden("language", language.tag());
    let teams = if progress.can_choose_template {
        let offer = |template: Template| {
            let start = choice(template.name).buttons([(t!("setup-use-template"), "", "")]);
            group("tile stack", html![strong(template.name), element("p", "", template.summary(language)), start])
        };
        group("columns thirds", Template::all().map(offer).collect::<Html>())
    } else {
        let names: Vec<_> = progress.config.agents.list.iter().map(|agent| agent.display_name()).collect();
        let go_on = match progress.is_done(Step::Team) && progress.config.language == Some(language) {
            true => button("/setup", t!("setup-go-on")),
            false => choice("").submit(t!("setup-use-language")),
        };
        html![element("p", "", t!("setup-team-is", agents = names.join(", "))), go_on]
    };
    let body = html![card(t!("setup-language"), languages), card(t!("setup-which-team"), teams)];
    Ok(step_page(&progress, Some(Step::Team), body))
}

pub async fn choose(visit: Visit, Form(fields): Form<Fields>) -> Result<Response, Problem> {
    let template = fields.has("template").then(|| fields.get("template"));
    setup(&visit).choose_team(template.as_deref(), Language::of_tag(&fields.get("language"))).await?;
    Ok(onward(&[]))
}
