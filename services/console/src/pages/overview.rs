//! What runs, what it costs, and what waits for a person.

use axum::response::{IntoResponse, Redirect, Response};
use futures::future::join_all;
use guildhall_proto::Timestamp;
use guildhall_proto::common::TokenRole;
use guildhall_proto::gateway::admin_service_client::AdminServiceClient;
use guildhall_proto::gateway::{GetStatusRequest, GetStatusResponse, ListLogsRequest};
use guildhall_proto::router::{ListMessagesRequest, Outcome};
use guildhall_proto::runtime::{GetUsageRequest, GetUsageResponse, UsageDay, UsageRow};
use guildhall_rpc::{Caller, Role};
use guildhall_setup::Gap;

use super::settings::bots;
use super::{inbox, names};
use crate::reader::{Reader, t};
use crate::ui::*;
use crate::visit::{Visit, ask, in_time};

const HOUR: i64 = 3600;
const MESSAGES: u32 = 500;
const LOG_LINES: u32 = 1000;

pub async fn page(visit: Visit) -> Response {
    if let Caller::Holder { role, .. } = visit.caller {
        let has_guild = role == TokenRole::Member && visit.config().guild.is_some();
        return Redirect::to(if has_guild { "/guild" } else { "/chat" }).into_response();
    }
    let (gaps, waiting, turns, errors, usage, status, bots, health) = tokio::join!(
        gaps(&visit),
        inbox::tiles(&visit),
        turns(&visit),
        errors(&visit),
        usage(&visit),
        status(&visit),
        bots::table_of(&visit),
        join_all(Role::ALL.iter().map(|&role| visit.clients.check(role)).collect::<Vec<_>>()),
    );
    let up: Vec<bool> = health.iter().map(Result::is_ok).collect();
    let down: Vec<&str> = Role::ALL.iter().zip(&up).filter(|(_, up)| !**up).map(|(role, _)| role.name()).collect();
    let alarms = html![
        (!down.is_empty()).then(|| notice(Tone::Bad, ticked(&t!("services-down", names = down.join(", "))))),
        gaps,
        status.as_ref().ok().map(risks),
    ];
    let charts =
        html![card(t!("turns-by-hour"), turns), card(t!("spending-by-day"), usage.clone().map(|it| spend(&it)))];
    let start = (charts.is_empty() && alarms.is_empty())
        .then(|| panel(html![hint(t!("quiet-day")), group("buttons", link_as("button", "/chat", t!("talk-to-team")))]));
    let system = columns(html![
        card(t!("services"), status.clone().map(|status| services(&status, &up))),
        group("stack", html![card(t!("errors-by-hour"), errors), card(t!("queues"), status.map(|it| queues(&it)))]),
    ]);
    let body = html![
        group("stack", alarms),
        waiting,
        start,
        columns(charts),
        columns(html![card(t!("bots"), bots), card(t!("budgets"), usage.map(|usage| budgets(&visit, &usage)))]),
        folded(t!("system-details"), system),
    ];
    Page::new(t!("overview"), body).lead(t!("overview-lead")).live().into_response()
}

/// Why the team can't answer, or can't reach an owner, with the way to the step that mends it.
async fn gaps(visit: &Visit) -> Part {
    let gaps = in_time(guildhall_setup::gaps(&visit.clients, visit.config())).await??;
    let gap = |gap: &Gap| {
        let words = element("span", "", ticked(&gap.describe(Reader::language())));
        let tone = if gap.stops_answers() { Tone::Bad } else { Tone::Warn };
        notice(tone, group("spread", html![words, link_as("button", "/setup", t!("continue-setup"))]))
    };
    Ok(gaps.iter().map(gap).collect())
}

fn risks(status: &GetStatusResponse) -> Html {
    let risks = status.redis.iter().flat_map(|redis| &redis.risks);
    risks.map(|risk| notice(Tone::Warn, html![strong("redis"), " ", ticked(risk)])).collect()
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
    group("compact", table([t!("service"), t!("state"), t!("replicas"), t!("config-version")], rows))
}

fn queues(status: &GetStatusResponse) -> Html {
    let rows = status.queues.iter().map(|queue| {
        row![
            html![strong(&queue.queue), " ", &queue.partition],
            count(queue.depth),
            t!("seconds", count = queue.oldest_age_seconds.round() as u64)
        ]
    });
    group("compact", table([t!("queue"), t!("waiting"), t!("longest-wait")], rows))
}

async fn turns(visit: &Visit) -> Part {
    let request = ListMessagesRequest { page_size: MESSAGES, outcome: Outcome::Answer.into(), ..Default::default() };
    let page = ask(visit.clients.router().list_messages(request)).await?;
    let events = page.messages.iter().map(|message| (message.create_time, message.agent_ids.len() as u64));
    let is_complete = page.next_page_token.is_empty();
    let chart = by_hour("", events.collect(), is_complete);
    let partial = (!is_complete && !chart.is_empty()).then(|| hint(t!("message-sample", count = MESSAGES)));
    Ok(html![chart, partial])
}

async fn errors(visit: &Visit) -> Part {
    let mut admin = AdminServiceClient::new(visit.clients.channel(Role::Gateway));
    let lines = ask(admin.list_logs(ListLogsRequest { page_size: LOG_LINES, ..Default::default() })).await?.lines;
    let is_fault = |level: &str| matches!(level, "ERROR" | "WARN");
    let events = lines.iter().map(|line| (line.create_time, u64::from(is_fault(&line.level))));
    let latest = lines.iter().rev().filter(|line| is_fault(&line.level)).take(5);
    let latest = list(latest.map(|line| html![strong(&line.role), " ", &line.text, aside(time(line.create_time))]));
    let is_complete = lines.len() < LOG_LINES as usize;
    let chart = by_hour("bad", events.collect(), is_complete);
    let partial = (!is_complete && !chart.is_empty()).then(|| hint(t!("log-sample", count = LOG_LINES)));
    Ok(html![chart, partial, folded(t!("latest-errors"), latest)])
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
    totalled(tone, &bars, |value| value.to_string())
}

/// A chart under its total. There is none while the total is zero.
fn totalled(tone: &str, bars: &[Bar], words: fn(u64) -> String) -> Html {
    let total: u64 = bars.iter().map(|bar| bar.value).sum();
    (total > 0).then(|| html![group("figure", words(total)), chart(tone, bars, words)]).into()
}

fn cost(day: &UsageDay) -> u64 {
    day.usage.unwrap_or_default().micro_usd
}

fn spend(usage: &GetUsageResponse) -> Html {
    let days = usage.total.iter().flat_map(|total| &total.days);
    let bars: Vec<Bar> = days.map(|day| Bar { label: day.date.clone(), value: cost(day) }).collect();
    totalled("gold", &bars, dollars)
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
        against(
            &names::agent(visit, &agent.id),
            usage.rows.iter().find(|row| row.name == agent.id),
            config.budget(agent).usd_per_day,
        )
    });
    group("compact", table([t!("agent"), t!("spent")], team.into_iter().chain(agents)))
}
