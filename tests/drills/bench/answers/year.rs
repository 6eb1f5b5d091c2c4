//! What a year leaves in the store under the default retentions, made by using the team wherever that takes seconds.

use futures::{StreamExt, stream};
use guildhall_proto::tools::AuditEvent;
use guildhall_proto::workflow::schedule_service_client::ScheduleServiceClient;
use guildhall_proto::workflow::{FireScheduleRequest, ListScheduleRunsRequest, ScheduleRunState};
use guildhall_store::{Commit, Store};
use guildhall_tests::{Stack, eventually, json, key};
use jiff::civil::Date;
use jiff::{SignedDuration, Timestamp};

use super::guild;
use super::team::{ARTICLE, ROOMS, TALKERS, Team, WORKFLOW, room};
use crate::bench::soak::age;

const TURNS_A_DAY: usize = 300;
const PEOPLE: usize = 30;
const AT_ONCE: usize = 16;
/// The default of `transcriptDays` and of `workflows.keepDays`.
const TRANSCRIPT_DAYS: usize = 90;
/// How long messages, turns, tasks and approvals are kept.
const RECENT_DAYS: usize = 14;
const SCHEDULES: usize = 20;
/// As many as are kept.
const RUNS_OF_A_SCHEDULE: usize = 100;

pub async fn live(team: &Team, days: usize) {
    let (stack, kept, recent) = (&team.stack, days.min(TRANSCRIPT_DAYS), days.min(RECENT_DAYS));
    old_audit_entries(stack, kept..days).await;
    guild::publish(stack, (days * 3).div_ceil(7)).await;
    // Each spell is longer than a message is kept, so ageing it leaves only its transcripts and its audit entries.
    for spell in (recent..kept).collect::<Vec<_>>().chunks(RECENT_DAYS + 2) {
        talk(team, spell[0]..spell[0] + spell.len()).await;
        stack.cli(&["storage", "prune"]).await.ok();
        age(&mut stack.redis.connection().await, RECENT_DAYS as u64 + 1).await;
    }
    talk(team, 0..recent).await;
    talk_in_rooms(team, recent).await;
    hand_out_work(stack, recent).await;
    run_schedules(stack, days.min(RUNS_OF_A_SCHEDULE)).await;
    each(kept * 4, async |_| drop(stack.cli(&["workflow", "run", WORKFLOW]).await.ok())).await;
    for version in 0..days {
        let patch = json!({ "agents": { "defaults": { "bootstrapMaxChars": 20_001 + version } } });
        stack.cli(&["config", "patch", &patch.to_string()]).await.ok();
    }
    copy_usage(stack, days).await;
    write_notes(stack, days);
    stack.cli(&["storage", "prune"]).await.ok();
    stack.cli(&["memory", "reindex"]).await.ok();
}

pub async fn each(count: usize, work: impl AsyncFn(usize)) {
    stream::iter(0..count).for_each_concurrent(AT_ONCE, |number| work(number)).await;
}

fn ago(days: usize) -> Timestamp {
    Timestamp::now() - SignedDuration::from_hours(24 * days as i64)
}

pub fn date(days_ago: usize) -> Date {
    ago(days_ago).to_zoned_datetime(jiff::tz::TimeZone::UTC).date()
}

/// Of a turn that is past every retention, only the audit entry of its call is left. These are queued as a service does.
async fn old_audit_entries(stack: &Stack, days_ago: std::ops::Range<usize>) {
    let store = Store::connect(&stack.redis.url(), "guildhall").await.unwrap();
    for day in days_ago.rev() {
        let mut commit = Commit::new();
        for turn in 0..TURNS_A_DAY {
            let agent = TALKERS[turn % TALKERS.len()];
            commit.audit(&AuditEvent {
                kind: "tool".into(),
                actor: format!("agent:{agent}"),
                agent_id: agent.into(),
                audience: format!("person:api:person{}", turn % PEOPLE),
                turn_id: format!("api:{day:016x}{turn:016x}/{agent}"),
                action: "read".into(),
                outcome: "ok".into(),
                detail: json!({ "arguments": { "path": format!("public/{day}-{turn}.md") } }).to_string(),
                create_time: Some(guildhall_proto::Timestamp { seconds: ago(day).as_second(), nanos: 0 }),
            });
        }
        commit.run(&store).await.unwrap();
        if day % 7 == 0 {
            // A list waits until what is queued has been chained.
            stack.cli(&["audit", "list", "--limit", "1"]).await.ok();
            stack.cli(&["storage", "prune"]).await.ok();
        }
    }
}

/// The owner and the regulars have lasting sessions with each talker. One turn in ten is a passer-by's.
async fn talk(team: &Team, days: std::ops::Range<usize>) {
    each(days.len() * TURNS_A_DAY, async |turn| {
        let person = match turn % PEOPLE {
            0 => "owner".to_owned(),
            number if number % 10 == 9 => format!("visitor{}", days.start * TURNS_A_DAY + turn),
            number => format!("person{number}"),
        };
        team.writer.turn_of(&team.stack, TALKERS[turn / PEOPLE % TALKERS.len()], &person).await;
    })
    .await;
}

/// Five times a day, each room has ten messages that are not for the bot, and one that is.
async fn talk_in_rooms(Team { chat, .. }: &Team, days: usize) {
    for round in 1..=days * 5 {
        for name in (0..ROOMS).map(room) {
            for (person, line) in ARTICLE.lines().filter(|line| line.len() > 60).take(10).enumerate() {
                chat.say(&format!("member{person}"), line).room(&name).send();
            }
            chat.say(&format!("member{}", round % 10), &format!("Question {round}")).room(&name).mention("ada").send();
        }
        chat.wait_posts(round * ROOMS).await;
    }
}

/// Each day has ten tasks, ten hand-offs, and five calls that need an owner, of which the last still waits.
async fn hand_out_work(stack: &Stack, days: usize) {
    let listed =
        async |words: &[&str], list: &str| stack.cli(words).await.ok().json()[list].as_array().unwrap().clone();
    for day in 1..=days {
        for number in 0..10 {
            stack.say("mother", &format!("Delegate {day} {number}")).await;
            eventually("the task", async || listed(&["tasks", "list", "--open", "--json"], "tasks").await.is_empty())
                .await;
            stack.say("mother", &format!("Ask {day} {number}")).await;
        }
        for number in 0..5 {
            for call in listed(&["approvals", "list", "--json"], "approvals").await {
                stack.cli(&["approvals", "deny", call["id"].as_str().unwrap()]).await.ok();
            }
            stack.say("mother", &format!("Run {day} {number}")).await;
        }
    }
    assert_eq!(listed(&["tasks", "list", "--limit", "999", "--json"], "tasks").await.len(), days * 10);
    assert_eq!(listed(&["approvals", "list", "--all", "--json"], "approvals").await.len(), days * 5);
}

async fn run_schedules(stack: &Stack, runs: usize) {
    each(SCHEDULES, async |number| {
        let (id, mut client) = (format!("job{number}"), ScheduleServiceClient::new(stack.channel("workflow")));
        let add = ["cron", "add", &id, "--every", "24h", "--message", "Go.", "--agent", "bo", "--deliver", "none"];
        stack.cli(&add).await.ok();
        for _ in 0..runs {
            client.fire_schedule(FireScheduleRequest { id: id.clone() }).await.unwrap();
            eventually("the schedule's run", async || {
                let request = ListScheduleRunsRequest { id: id.clone(), page_size: 1, ..Default::default() };
                client.clone().list_schedule_runs(request).await.unwrap().into_inner().runs[0].state()
                    != ScheduleRunState::Running
            })
            .await;
        }
    })
    .await;
}

/// All of it was spent today, so each earlier day gets a copy of today's figures.
async fn copy_usage(stack: &Stack, days: usize) {
    let (mut redis, of) = (stack.redis.connection().await, |day| key(format!("usage:{}", date(day))));
    for day in 1..days {
        assert!(redis::cmd("COPY").arg((of(0), of(day), "REPLACE")).query_async::<bool>(&mut redis).await.unwrap());
    }
}

fn write_notes(stack: &Stack, days: usize) {
    let lines: Vec<&str> = ARTICLE.lines().filter(|line| line.len() > 60).collect();
    for agent in TALKERS.into_iter().chain(["mother"]) {
        for day in 0..days {
            let notes: String =
                (0..10).map(|note| format!("- {} ({day})\n", lines[(day + note) % lines.len()])).collect();
            stack.write(&format!("workspaces/{agent}/memory/{}.md", date(day)), notes);
        }
    }
}
