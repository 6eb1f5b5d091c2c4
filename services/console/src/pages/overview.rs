//! What runs, what it costs, and what waits for a person.

use axum::response::{IntoResponse, Redirect, Response};
use futures::future::join_all;
use guildhall_proto::Timestamp;
use guildhall_proto::common::TokenRole;
use guildhall_proto::gateway::admin_service_client::AdminServiceClient;
use guildhall_proto::gateway::channels_service_client::ChannelsServiceClient;
use guildhall_proto::gateway::{GetStatusRequest, GetStatusResponse, ListAccountsRequest, ListLogsRequest};
use guildhall_proto::router::{ListMessagesRequest, Outcome};
use guildhall_proto::runtime::{GetUsageRequest, GetUsageResponse, UsageDay, UsageRow};
use guildhall_rpc::{Caller, Role};

use super::inbox;
use crate::reader::{Reader, t};
use crate::ui::*;
use crate::visit::{Visit, ask};

const HOUR: i64 = 3600;
const MESSAGES: u32 = 500;
const LOG_LINES: u32 = 1000;

pub async fn page(visit: Visit) -> Response {
    if let Caller::Holder { role, .. } = visit.caller {
        let has_guild = role == TokenRole::Member && visit.config().guild.is_some();
        return Redirect::to(if has_guild { "/guild" } else { "/chat" }).into_response();
    }
    let (waiting, turns, errors, usage, status, bots, health) = tokio::join!(
        inbox::tiles(&visit),
        turns(&visit),
        errors(&visit),
        usage(&visit),
        status(&visit),
        bots(&visit),
        join_all(Role::ALL.iter().map(|&role| visit.clients.check(role)).collect::<Vec<_>>()),
    );
    let up: Vec<bool> = health.iter().map(Result::is_ok).collect();
    let charts = html![
        card(t!("turns-by-hour"), turns),
        card(t!("errors-by-hour"), errors),
        card(t!("spending-by-day"), usage.clone().map(|usage| spend(&usage)))
    ];
    let services = card(t!("services"), status.clone().map(|status| services(&status, &up)));
    let beside = html![
        card(t!("bots"), bots),
        card(t!("budgets"), usage.map(|usage| budgets(&visit, &usage))),
        card(t!("queues"), status.map(|status| queues(&status))),
    ];
    let body = html![waiting, group("columns thirds", charts), columns(html![services, group("stack", beside)])];
    Page::new(t!("overview"), body).lead(t!("overview-lead")).live().into_response()
}

async fn status(visit: &Visit) -> Result<GetStatusResponse, tonic::Status> {
    ask(AdminServiceClient::new(visit.clients.channel(Role::Gateway)).get_status(GetStatusRequest {})).await
}

async fn usage(visit: &Visit) -> Result<GetUsageResponse, tonic::Status> {
    ask(visit.clients.runtime().get_usage(GetUsageRequest { days: 14, page_size: 500, ..Default::default() })).await
}

fn services(status: &GetStatusResponse, up: &[bool]) -> Html {
    let rows = Role::ALL.iter().zip(up).map(|(role, &up)| {
        let replicas: Vec<_> = status.replicas.iter().filter(|replica| replica.role == role.name()).collect();
        let version = replicas.iter().map(|replica| replica.config_version).min().filter(|&version| version > 0);
        let health = if up { badge(Tone::Good, t!("state-up")) } else { badge(Tone::Bad, t!("state-down")) };
        row![strong(role.name()), health, count(replicas.len()), version.map(count)]
    });
    let risks = status
        .redis
        .iter()
        .flat_map(|redis| &redis.risks)
        .map(|risk| notice(Tone::Warn, html![strong("redis"), " ", ticked(risk)]));
    html![
        group("compact", table([t!("service"), t!("state"), t!("replicas"), t!("config-version")], rows)),
        risks.collect::<Html>()
    ]
}

fn queues(status: &GetStatusResponse) -> Html {
    let rows = status.queues.iter().map(|queue| {
        row![
            html![strong(&queue.queue), " ", &queue.partition],
            count(queue.depth),
            t!("seconds", count = queue.oldest_age_seconds.round() as u64)
        ]
    });
    group("compact", table([t!("queue"), t!("waiting"), t!("longest-wait")], rows)).or(empty(t!("queues-empty")))
}

async fn bots(visit: &Visit) -> Part {
    let mut channels = ChannelsServiceClient::new(visit.clients.channel(Role::Gateway));
    let accounts = ask(channels.list_accounts(ListAccountsRequest::default())).await?.accounts;
    let rows = accounts.iter().map(|account| {
        let name = html![strong(&account.account_id), " ", &account.channel, aside(ticked(&account.problem))];
        row![name, state(account.state()), count(account.waiting_conversations)]
    });
    let bots = group("compact", table([t!("bot"), t!("state"), t!("waiting")], rows));
    Ok(bots.or(empty(t!("no-bots"))))
}

async fn turns(visit: &Visit) -> Part {
    let request = ListMessagesRequest { page_size: MESSAGES, outcome: Outcome::Answer.into(), ..Default::default() };
    let page = ask(visit.clients.router().list_messages(request)).await?;
    let events = page.messages.iter().map(|message| (message.create_time, message.agent_ids.len() as u64));
    let is_complete = page.next_page_token.is_empty();
    Ok(html![
        by_hour("", events.collect(), is_complete),
        (!is_complete).then(|| hint(t!("message-sample", count = MESSAGES)))
    ])
}

async fn errors(visit: &Visit) -> Part {
    let mut admin = AdminServiceClient::new(visit.clients.channel(Role::Gateway));
    let lines = ask(admin.list_logs(ListLogsRequest { page_size: LOG_LINES, ..Default::default() })).await?.lines;
    let is_fault = |level: &str| matches!(level, "ERROR" | "WARN");
    let events = lines.iter().map(|line| (line.create_time, u64::from(is_fault(&line.level))));
    let latest = lines.iter().rev().filter(|line| is_fault(&line.level)).take(5);
    let latest = list(latest.map(|line| html![strong(&line.role), " ", &line.text, aside(time(line.create_time))]));
    let is_complete = lines.len() < LOG_LINES as usize;
    let partial = (!is_complete).then(|| hint(t!("log-sample", count = LOG_LINES)));
    Ok(html![by_hour("bad", events.collect(), is_complete), partial, folded(t!("latest-errors"), latest)])
}

/// The last 24 hours. If the events are only the latest ones, earlier hours are left out, not drawn as zero.
fn by_hour(tone: &str, events: Vec<(Option<Timestamp>, u64)>, is_complete: bool) -> Html {
    let events: Vec<_> = events.into_iter().filter_map(|(time, weight)| Some((time?.seconds / HOUR, weight))).collect();
    let now = guildhall_proto::now().seconds / HOUR;
    let known_from = events.iter().map(|(hour, _)| *hour).min().filter(|_| !is_complete).unwrap_or_default();
    let bar = |hour: i64| {
        let start = jiff::Timestamp::from_second(hour * HOUR).unwrap_or_default().to_zoned_datetime(Reader::zone());
        let value = events.iter().filter(|event| event.0 == hour).map(|event| event.1).sum();
        Bar { label: start.strftime("%H:%M").to_string(), value }
    };
    let bars: Vec<Bar> = (known_from.max(now - 23)..=now).map(bar).collect();
    let total: u64 = bars.iter().map(|bar| bar.value).sum();
    html![group("figure", count(total)), chart(tone, &bars, |value| value.to_string())]
}

fn cost(day: &UsageDay) -> u64 {
    day.usage.unwrap_or_default().micro_usd
}

fn spend(usage: &GetUsageResponse) -> Html {
    let days = usage.total.iter().flat_map(|total| &total.days);
    let bars: Vec<Bar> = days.map(|day| Bar { label: day.date.clone(), value: cost(day) }).collect();
    html![group("figure", dollars(bars.iter().map(|bar| bar.value).sum())), chart("gold", &bars, dollars)]
}

fn budgets(visit: &Visit, usage: &GetUsageResponse) -> Html {
    let config = visit.config();
    let against = |name: &str, spent: Option<&UsageRow>, budget: f64| {
        let (spent, budget) = (spent.and_then(|row| row.days.last()).map_or(0, cost), budget * 1e6);
        row![strong(name), meter(spent as f64, budget, format!("{} / {}", dollars(spent), dollars(budget as u64)))]
    };
    let team =
        config.agents.team_budget.usd_per_day.map(|budget| against(&t!("whole-team"), usage.total.as_ref(), budget));
    let agents = config.agents.list.iter().map(|agent| {
        against(&agent.id, usage.rows.iter().find(|row| row.name == agent.id), config.budget(agent).usd_per_day)
    });
    group("compact", table([t!("agent"), t!("spent")], team.into_iter().chain(agents)))
}
