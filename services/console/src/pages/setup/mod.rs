//! Guided set-up. `guildhall_setup` does each step, as it does for the CLI.

mod bot;
mod model;
mod people;
mod team;

use std::sync::Arc;

use axum::Router;
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use guildhall_setup::{Progress, Setup, Step};
use tonic::Status;

use crate::Console;
use crate::reader::{Reader, t};
use crate::ui::*;
use crate::visit::{Visit, in_time};

pub fn routes() -> Router<Arc<Console>> {
    Router::new()
        .route("/setup", get(next))
        .route("/setup/team", get(team::page).post(team::choose))
        .route("/setup/model", get(model::page).post(model::set))
        .route("/setup/bot", get(bot::page).post(bot::add))
        .route("/setup/owner", get(people::owner).post(people::make_owner))
        .route("/setup/room", get(people::room).post(people::add_room))
        .route("/setup/done", get(done))
}

/// Whether the operator's first page is set-up: nobody has chosen a team yet, or no real model answers.
pub async fn is_due(console: &Console, token: &str) -> bool {
    let Ok(clients) = console.clients.with_token(token) else { return false };
    let setup = Setup { clients, env: console.feed.current().env.clone(), language: Reader::language() };
    matches!(progress_of(&setup).await.map(|progress| progress.next()), Ok(Some(Step::Team | Step::Model)))
}

fn setup(visit: &Visit) -> Setup {
    Setup { clients: visit.clients.clone(), env: visit.snapshot.env.clone(), language: Reader::language() }
}

async fn progress_of(setup: &Setup) -> Result<Progress, Status> {
    in_time(setup.progress()).await?
}

fn address(step: Step) -> String {
    format!("/setup/{}", step.name())
}

async fn next(visit: Visit) -> Result<Redirect, Problem> {
    let step = progress_of(&setup(&visit)).await?.next();
    Ok(Redirect::to(&step.map_or_else(|| "/setup/done".to_owned(), address)))
}

/// Goes on to the next step, after showing any warnings that the change brought.
fn onward(warnings: &[String]) -> Response {
    if warnings.is_empty() {
        return Redirect::to("/setup").into_response();
    }
    let warnings: Html = warnings.iter().map(|warning| notice(Tone::Warn, ticked(warning))).collect();
    let body = html![notice(Tone::Good, t!("setup-saved")), warnings, button("/setup", t!("setup-go-on"))];
    Page::new(t!("setup-title"), panel(body)).into_response()
}

fn button(address: &str, label: String) -> Html {
    group("buttons", link_as("button", address, label))
}

/// A step's page, under the list of steps.
fn step_page(progress: &Progress, current: Option<Step>, body: Html) -> Page {
    let steps = progress.steps().zip(1..).map(|(step, number)| {
        let mark = if progress.is_done(step) { "✓".to_owned() } else { format!("{number}.") };
        tab(&address(step), format!("{mark} {}", step.title(Reader::language())), Some(step) == current)
    });
    Page::new(t!("setup-title"), html![tabs(steps), body]).lead(t!("setup-lead"))
}

/// Where each bot that is connected can be written to.
fn bot_links(progress: &Progress) -> Html {
    let bots = progress.bots.iter().filter(|bot| !bot.chat_url.is_empty());
    let links = bots.map(|bot| link_as("button", &bot.chat_url, t!("setup-open-bot", bot = bot.bot_name)));
    group("buttons", links.collect::<Html>())
}

async fn done(visit: Visit) -> Shown {
    let progress = progress_of(&setup(&visit)).await?;
    let gaps: Html =
        progress.gaps.iter().map(|gap| notice(Tone::Warn, ticked(&gap.describe(Reader::language())))).collect();
    let words = if progress.is_done(Step::Owner) { t!("setup-done-with-bot") } else { t!("setup-done-here") };
    let places =
        html![link_as("button", "/chat", t!("setup-chat-here")), link_as("button", "/", t!("setup-see-overview"))];
    let body = html![
        gaps.or(notice(Tone::Good, words)),
        progress.sequel(Reader::language()).map(hint),
        bot_links(&progress),
        group("buttons", places)
    ];
    Ok(step_page(&progress, None, card(t!("setup-done"), body)))
}
