//! The third step: a bot on a platform.

use axum::Form;
use axum::response::Response;
use guildhall_config::{Descriptor, PLATFORMS};
use guildhall_proto::gateway::AccountStatus;
use guildhall_setup::{NewBot, Progress, Step, guide};

use super::{onward, progress_of, setup, step_page};
use crate::fields::Fields;
use crate::reader::{Reader, t};
use crate::ui::*;
use crate::visit::Visit;

/// The form's field for each of a platform's tokens.
const TOKEN_FIELDS: [&str; 3] = ["token", "token_2", "token_3"];

pub async fn page(visit: Visit, query: Fields) -> Shown {
    let progress = progress_of(&setup(&visit)).await?;
    let failing = progress.failing_bots().next().filter(|_| !query.has("platform"));
    let (platform, account) = match failing {
        Some(bot) => (bot.channel.clone(), bot.account_id.clone()),
        None => (query.get("platform"), query.get("account")),
    };
    let chosen = Descriptor::of(Descriptor::own_name(&platform));
    let offer = |(name, title): (&str, &str)| {
        let address = href("/setup/bot", &[("platform", name)]);
        match chosen {
            Some(_) => tab(&address, title, name == platform),
            None => link_as("button", &address, title),
        }
    };
    let offers = PLATFORMS.iter().flat_map(|it| it.brands()).map(offer);
    let answers = |it| answers(it, &platform, &account, &progress, query.has("proxy"));
    let body = match chosen {
        Some(chosen) => {
            html![tabs(offers), group("whole", markdown(guide(chosen, Reader::language()))), answers(chosen)]
        }
        None if !progress.bots.is_empty() => group("buttons", offers.collect::<Html>()),
        None => html![group("buttons", offers.collect::<Html>()), link_as("quiet", "/setup/done", t!("setup-no-bot"))],
    };
    let bots = card(t!("setup-your-bots"), list(progress.bots.iter().map(standing)));
    Ok(step_page(&progress, Some(Step::Bot), html![bots, card(t!("setup-which-platform"), body)]))
}

fn standing(bot: &AccountStatus) -> Html {
    let title = Descriptor::of(&bot.channel).map_or("", |platform| platform.title);
    let name = if bot.bot_name.is_empty() { &bot.account_id } else { &bot.bot_name };
    let mend = href("/setup/bot", &[("platform", &bot.channel), ("account", &bot.account_id)]);
    let next = match bot.problem.as_str() {
        "" if bot.invite_url.is_empty() => Html::default(),
        "" => link(&bot.invite_url, t!("setup-invite")),
        problem => html![link(&mend, t!("setup-give-token")), aside(ticked(problem))],
    };
    html![strong(name), format!(" · {title} "), state(bot.state()), " ", next]
}

/// `account` is the bot whose tokens are asked for. When it is empty, a bot is added.
fn answers(platform: &Descriptor, name: &str, account: &str, progress: &Progress, has_proxy: bool) -> Html {
    let mut answers = form("/setup/bot").hidden("platform", name);
    for (field, (_, variable)) in TOKEN_FIELDS.into_iter().zip(platform.all_tokens()) {
        let label = if platform.all_tokens().count() == 1 { t!("setup-token") } else { (*variable).to_owned() };
        answers = answers.secret(field, label);
    }
    if account.is_empty() && progress.config.channels.accounts_on(platform.name).next().is_some() {
        let agents = progress.config.agents.list.iter().map(|it| (it.id.as_str(), it.display_name().to_owned()));
        answers = answers.select("agent", t!("setup-bot-agent"), agents.collect(), "");
    }
    if has_proxy {
        answers = answers.text("api_url", t!("setup-address"), "");
    }
    let proxy = href("/setup/bot", &[("platform", name), ("account", account), ("proxy", "on")]);
    let proxy = (!has_proxy).then(|| link_as("quiet", &proxy, t!("setup-use-proxy")));
    html![answers.hidden("account", account).submit(t!("setup-check-and-connect")), proxy]
}

pub async fn add(visit: Visit, Form(fields): Form<Fields>) -> Result<Response, Problem> {
    let [platform, account, agent, api_url] = ["platform", "account", "agent", "api_url"].map(|name| fields.get(name));
    let tokens = TOKEN_FIELDS.map(|field| fields.get(field)).into_iter().filter(|token| !token.is_empty()).collect();
    Ok(onward(&setup(&visit).add_bot(&NewBot { platform, tokens, account, agent, api_url }).await?.warnings))
}
