//! The work that agents pass to each other, as it happens: who asked whom, for what, and what came back.

use guildhall_proto::router::{ChainReport, HandOffReport, HandOffState, ListHandOffsRequest};
use guildhall_proto::workflow::{ListTasksRequest, Task};
use guildhall_proto::{Timestamp, instant};

use super::{names, tasks};
use crate::fields::Fields;
use crate::reader::t;
use crate::ui::*;
use crate::visit::{Visit, ask};

const LATEST_TASKS: u32 = 10;

pub async fn page(visit: Visit, query: Fields) -> Shown {
    let (mut router, mut workflow) = (visit.clients.router(), tasks::client(&visit));
    let (chains, tasks) = tokio::join!(
        ask(router.list_hand_offs(ListHandOffsRequest { page_size: 0, page_token: query.get("page") })),
        ask(workflow.list_tasks(ListTasksRequest { page_size: LATEST_TASKS, ..Default::default() })),
    );
    let chains = chains?;
    let mut cards: Vec<_> = chains.chains.iter().map(|it| (last_asked(it), chain(&visit, it))).collect();
    // Tasks are listed apart, with pages of their own, so only the latest are set among the first page's chains.
    let latest_tasks = tasks.iter().flat_map(|page| &page.tasks).filter(|_| !query.has("page"));
    cards.extend(latest_tasks.filter_map(|task| Some((task.create_time, delegated(&visit, task)?))));
    cards.sort_by_key(|(time, _)| std::cmp::Reverse(instant(*time)));
    let cards: Html = cards.into_iter().map(|(_, card)| card).collect();
    let body = html![
        tasks.map(|_| Html::default()),
        cards.or(panel(empty(t!("no-hand-offs")))),
        pager(&query, "page", &chains.next_page_token)
    ];
    Ok(Page::new(t!("hand-offs"), body).lead(t!("hand-offs-lead")).live())
}

fn last_asked(chain: &ChainReport) -> Option<Timestamp> {
    chain.hand_offs.iter().rev().find_map(|it| it.create_time).or(chain.create_time)
}

fn chain(visit: &Visit, chain: &ChainReport) -> Html {
    let sender = chain.sender.as_ref().map(|sender| sender.name.as_str()).filter(|name| !name.is_empty());
    let why = (!chain.message_id.is_empty())
        .then(|| html![" · ", link(&href("/messages/why", &[("id", &chain.message_id)]), t!("all-steps"))]);
    let origin = html![
        sender.map(|name| html![element("bdi", "", name), " · "]),
        names::conversation(&chain.audience),
        " · ",
        time(chain.create_time),
        why
    ];
    let earlier =
        (chain.earlier_hand_offs > 0).then(|| aside(t!("earlier-hand-offs", count = chain.earlier_hand_offs)));
    let hand_offs: Html = chain.hand_offs.iter().map(|it| hand_off(visit, it)).collect();
    panel(html![group("", html![element("h2", "clipped", &chain.excerpt), aside(origin)]), earlier, hand_offs])
}

fn hand_off(visit: &Visit, report: &HandOffReport) -> Html {
    let hand_off = report.hand_off.clone().unwrap_or_default();
    let answer = match report.state() {
        HandOffState::Refused => {
            html![notice(Tone::Bad, ticked(&hand_off.step.unwrap_or_default().detail)), fix(&hand_off.fix)]
        }
        HandOffState::Failed => notice(Tone::Bad, ticked(&report.answer)),
        _ => markdown(&report.answer),
    };
    let status = html![state(report.state()), aside(time(report.end_time.or(report.create_time)))];
    exchange(visit, (&hand_off.from_agent_id, &hand_off.to_agent_id), status, markdown(&report.request), answer)
}

/// `None` for a task that no agent asked for, such as a workflow's step.
fn delegated(visit: &Visit, task: &Task) -> Option<Html> {
    let (parent, asked) = (task.parent.as_ref()?, task.hand_off.as_ref()?);
    if parent.id.is_empty() || task.holds_reply || !task.run_id.is_empty() {
        return None;
    }
    let report = task.attempts.iter().rev().find_map(|attempt| attempt.report.as_ref());
    let answer = html![notice(Tone::Warn, ticked(&task.missing)), report.map(|report| markdown(&report.summary))];
    let details = link(&href("/work/task", &[("id", &task.id)]), t!("task-details"));
    let origin = html![names::conversation(&parent.audience), " · ", time(task.create_time), " · ", details];
    let status = html![state(task.state()), aside(time(task.update_time))];
    Some(panel(html![
        group("", html![element("h2", "clipped", html![&asked.label].or(html![t!("task")])), aside(origin)]),
        exchange(visit, (&parent.agent_id, &asked.agent_id), status, markdown(&asked.goal), answer),
    ]))
}

fn exchange(visit: &Visit, (from, to): (&str, &str), status: Html, request: Html, answer: Html) -> Html {
    let side = |title: String, text: Html| if text.is_empty() { text } else { group("", html![aside(title), text]) };
    let title =
        html![element("span", "", format!("{} → {}", names::agent(visit, from), names::agent(visit, to))), status];
    group("hand-off", item(title, group("sides", html![side(t!("asked"), request), side(t!("came-back"), answer)])))
}
