//! What the team may spend.

use axum::Form;
use guildhall_config::{Agent, Config};

use super::draft::{Draft, of_agent};
use super::{frame, review};
use crate::fields::Fields;
use crate::pages::names;
use crate::reader::t;
use crate::ui::*;
use crate::visit::Visit;

const TEAM: [&str; 3] = ["agents", "teamBudget", "usdPerDay"];

fn default_of(key: &str) -> [&str; 4] {
    ["agents", "defaults", "budget", key]
}

fn own(agent: &Agent) -> (String, Vec<&str>) {
    (format!("agent.{}", agent.id), of_agent(&agent.id, &["budget", "usdPerDay"]))
}

pub async fn page(visit: Visit) -> Page {
    let (draft, built_in) = (Draft::of(&visit), Config::default().budget(&Agent::default()));
    let mut limits = sheet("/settings/budgets")
        .text("usdPerDay", t!("budget-per-day"), &draft.text(&default_of("usdPerDay")))
        .placeholder(built_in.usd_per_day.to_string())
        .text("usdPerTurn", t!("budget-per-answer"), &draft.text(&default_of("usdPerTurn")))
        .placeholder(built_in.usd_per_turn.to_string())
        .text("usdPerSenderPerDay", t!("budget-per-person"), &draft.text(&default_of("usdPerSenderPerDay")))
        .placeholder(t!("no-limit"))
        .text("team", t!("budget-of-team"), &draft.text(&TEAM))
        .placeholder(t!("no-limit"));
    let agents = &visit.config().agents.list;
    if agents.len() > 1 || agents.iter().any(|agent| agent.budget.usd_per_day.is_some()) {
        limits = agents.iter().fold(limits.heading(t!("own-budgets")), |limits, agent| {
            let (name, keys) = own(agent);
            limits.text(&name, names::agent(&visit, &agent.id), &draft.text(&keys)).placeholder(t!("as-above"))
        });
    }
    frame("/settings/budgets", panel(html![hint(t!("budgets-hint")), limits.review()]))
}

pub async fn change(visit: Visit, Form(fields): Form<Fields>) -> Shown {
    let mut draft = Draft::of(&visit);
    for key in ["usdPerDay", "usdPerTurn", "usdPerSenderPerDay"] {
        draft.take_dollars(&fields, key, &default_of(key))?;
    }
    draft.take_dollars(&fields, "team", &TEAM)?;
    for (name, keys) in visit.config().agents.list.iter().map(own) {
        draft.take_dollars(&fields, &name, &keys)?;
    }
    review::of_patch(&visit, draft.into_patch(), "/settings/budgets").await
}
