//! How soon a due job starts, among 10,000 schedules.
//!
//! It starts the `guildhall` in `GUILDHALL_BIN` on a Redis with `appendfsync always`, stores 10,000 yearly jobs, then
//! adds jobs that come due. A job has started when its request reaches the model, so the time takes in the claim, the
//! queue and the runtime.

use std::error::Error;
use std::sync::{Arc, Mutex, PoisonError};

use futures::{StreamExt, TryStreamExt};
use guildhall_proto::workflow::schedule_service_client::ScheduleServiceClient;
use guildhall_proto::workflow::{Job, PutScheduleRequest, When};
use guildhall_tests::{Reply, Stack, eventually, json};
use jiff::{SignedDuration, Timestamp};

const SCHEDULES: usize = 10_000;
/// Time to add a round's jobs before the first is due.
const LEAD: SignedDuration = SignedDuration::from_secs(5);

pub async fn run() -> Result<(), Box<dyn Error>> {
    let stack = Stack::with(json!({})).start().await;
    let delays = Arc::new(Mutex::new(Vec::new()));
    let noted = delays.clone();
    stack.model.respond(move |request| {
        let due = request.last_user_text().split_whitespace().next_back().and_then(|due| due.parse().ok());
        let delay = due.map(|due: Timestamp| Timestamp::now().duration_since(due).as_millis());
        noted.lock().unwrap_or_else(PoisonError::into_inner).extend(delay);
        Reply::text("ok")
    });
    let yearly = |n| job(format!("yearly-{n}"), When { cron: format!("{} 3 15 6 *", n % 60), ..When::default() });
    add(&stack, (0..SCHEDULES).map(yearly)).await?;

    println!("From a job's instant to its model request, beside {SCHEDULES} stored schedules; milliseconds");
    println!("{:<34} {:>7} {:>7} {:>7}", "jobs", "median", "p99", "worst");
    for (count, apart_millis) in [(500, 37), (100, 0), (1000, 0)] {
        let first = Timestamp::now() + LEAD;
        let due = |n: usize| first + SignedDuration::from_millis(n as i64 * apart_millis);
        let once = |n| job(format!("due-{count}-{n}"), When { at: due(n).to_string(), ..When::default() });
        add(&stack, (0..count).map(once)).await?;
        let mut round = eventually("every job to start", async || {
            let mut delays = delays.lock().unwrap_or_else(PoisonError::into_inner);
            (delays.len() >= count).then(|| std::mem::take(&mut *delays))
        })
        .await;
        round.sort_unstable();
        let name = if apart_millis == 0 { "at one instant".to_owned() } else { format!("{apart_millis} ms apart") };
        let [median, p99, worst] = [count / 2, count * 99 / 100, count - 1].map(|rank| round[rank]);
        println!("{:<34} {median:>7} {p99:>7} {worst:>7}", format!("{count}, {name}"));
    }
    Ok(())
}

fn job(id: String, when: When) -> Job {
    Job { id, message: format!("Due at {}", when.at), when: Some(when), deliver: "none".to_owned(), ..Job::default() }
}

async fn add(stack: &Stack, jobs: impl Iterator<Item = Job>) -> Result<(), tonic::Status> {
    let client = ScheduleServiceClient::new(stack.channel("workflow"));
    let put = |job| {
        let mut client = client.clone();
        async move { client.put_schedule(PutScheduleRequest { job: Some(job), replace: false }).await.map(drop) }
    };
    futures::stream::iter(jobs).map(put).buffer_unordered(64).try_collect().await
}
