//! The whole system's benchmark: a process for each role, and Redis with the durability that is shipped.

mod answers;
mod call;
mod console;
mod load;
mod media;
mod schedules;
mod search;
mod soak;
mod task;
mod usage;
mod ways;
mod work;
mod workflows;
mod writer;
mod year;

use std::process::Command;
use std::time::{Duration, Instant};

use guildhall_tests::collector::Collector;
use guildhall_tests::{
    FakeModel, ModelRequest, Process, ROLES, Reply, Site, Stack, StackBuilder, Value, eventually, http, json,
};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use self::console::console;
use self::load::{Target, marker_of};
use self::media::{documents, previews};
use self::search::search;
use self::soak::soak;
use self::task::task;
use self::ways::ways;
use self::work::{idle, streams, work};
use self::workflows::workflows;

const WARM_UP: usize = 256;
const AT_ONCE: usize = 64;
const NONE: &str = "";
const NOTE: &str = "workspaces/ada/public/note.md";

/// Runs the parts that are named, or all.
pub async fn run(only: &[String]) {
    let maximum = getrlimit(Resource::Nofile).maximum;
    setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum }).unwrap();
    let wanted = |part: &str| only.is_empty() || only.iter().any(|name| name == part);
    println!("| Measure | Guildhall | The model fake alone |\n|---|---|---|");
    macro_rules! parts {
        ($($part:ident),*) => {$( if wanted(stringify!($part)) { $part().await; } )*};
    }
    parts!(
        speed, work, streams, idle, crowds, footprint, tool, task, ways, previews, documents, search, tracing, session,
        scaling, console, workflows, soak
    );
    // It takes most of an hour, so it runs only when it is named.
    if only.iter().any(|name| name == "year") {
        year::run().await;
    }
    if only.iter().any(|name| name == "speech") {
        media::speech().await;
    }
    if wanted("call") {
        println!("\n## call");
        call::run().await.unwrap();
    }
    if wanted("schedules") {
        println!("\n## schedules");
        schedules::run().await.unwrap();
    }
    // It fails if anything is too slow, so it comes last.
    if wanted("answers") {
        println!("\n## answers");
        answers::run().await;
    }
}

fn row(measure: &str, guildhall: impl std::fmt::Display, direct: impl std::fmt::Display) {
    println!("| {measure} | {guildhall} | {direct} |");
}

async fn start(builder: StackBuilder, delay: Duration) -> Stack {
    let stack = builder.split().start().await;
    answer_after(&stack, Duration::ZERO);
    Target::gateway(&stack).run(WARM_UP, AT_ONCE).await;
    answer_after(&stack, delay);
    stack
}

fn answer_after(stack: &Stack, delay: Duration) {
    stack.model.respond(move |request| Reply::text(marker_of(request)).after(delay));
}

/// The budget is kept and charged as ever, but is large enough not to refuse the crowd.
fn config(mut config: Value) -> StackBuilder {
    config["agents"]["defaults"]["budget"] = json!({ "usdPerDay": 100_000 });
    Stack::with(config)
}

async fn speed() {
    const TURNS: usize = 19_200;
    let stack = start(config(json!({})), Duration::ZERO).await;
    let (gateway, model) = (Target::gateway(&stack), Target::model(&stack.model.url()));
    row("One turn, median and p99", gateway.run(2000, 1).await.latency(), model.run(2000, 1).await.latency());
    let before = usage::cpu(&stack).await;
    let measured = gateway.run(TURNS, AT_ONCE).await;
    let spent = usage::cpu(&stack).await.into_iter().zip(before);
    let spent = spent.map(|((name, after), (_, before))| format!("{name} {:.2}", (after - before) / TURNS as f64));
    row("Turns, 64 at once", measured.rate(), model.run(TURNS, AT_ONCE).await.rate());
    row("CPU for each of them, in ms", spent.collect::<Vec<_>>().join(", "), NONE);
}

/// The model fake has a process of its own here: with the callers' sockets, one would pass a limit of 20,000 files.
async fn crowds() {
    for (people, seconds) in [(200, 2), (10_000, 10)] {
        let ports = Site::new();
        let (address, mut command) = (ports.spare_address(), Command::new(std::env::current_exe().unwrap()));
        let _model = Process::start(command.args(["model", &address, &seconds.to_string()]));
        eventually("the model fake", async || std::net::TcpStream::connect(&address).is_ok()).await;
        let url = format!("http://{address}/v1");
        let stack = config(json!({ "models": { "providers": { "fake": { "baseUrl": url } } } })).split().start().await;
        let took = Target::gateway(&stack).run(people, people).await.seconds();
        let measured = format!("{took}, peak {} MiB", usage::memory(&stack, "status", "VmHWM:"));
        drop(stack);
        let direct = Target::model(&url).run(people, people).await.seconds();
        row(&format!("{people} conversations at once, {seconds} s model"), measured, direct);
    }
}

/// Serves the crowd's model, for ten minutes at most.
pub async fn serve_model(address: &str, delay: Duration) {
    let model = FakeModel::start_at(address.parse().unwrap());
    model.respond(move |request| Reply::text(marker_of(request)).after(delay));
    tokio::time::sleep(Duration::from_secs(600)).await;
}

async fn footprint() {
    let stack = config(json!({})).split().start().await;
    stack.say_as("jay", "ada", "hi").await;
    let request = stack.model.last_request();
    row(
        "Request to the model for \"hi\"",
        format!("{} bytes", request.headers["content-length"].to_str().unwrap()),
        NONE,
    );
    tokio::time::sleep(Duration::from_secs(3)).await;
    let [own, resident] = ["Pss:", "Rss:"].map(|field| usage::memory(&stack, "smaps_rollup", field));
    row("Idle memory, seven roles", format!("{own} MiB; {resident} MiB with shared pages counted in each"), NONE);

    ROLES.into_iter().for_each(|role| stack.kill(role));
    answer_after(&stack, Duration::ZERO);
    let (client, start) = (http(), Instant::now());
    let _roles = ROLES.map(|role| stack.background(&mut stack.command(&["serve", role])));
    while !client.get(stack.url("/readyz")).send().await.is_ok_and(|ready| ready.status() == 200) {
        assert!(start.elapsed() < guildhall_tests::PATIENCE);
        tokio::time::sleep(Duration::from_millis(2)).await;
    }
    Target::gateway(&stack).turn().await;
    row("Start of seven roles to first answer", format!("{:.2} s", start.elapsed().as_secs_f64()), NONE);
}

fn read_note_then_answer(request: &ModelRequest) -> Reply {
    match request.tool_results()[..] {
        [] => Reply::call("read", json!({ "path": "public/note.md" })),
        [result] if result.contains("a note") => Reply::text(marker_of(request)),
        ref results => Reply::text(format!("{results:?}")),
    }
}

async fn tool() {
    let stack = start(config(json!({})).file(NOTE, "a note"), Duration::ZERO).await;
    stack.model.respond(read_note_then_answer);
    row("A turn with a tool call, median and p99", Target::gateway(&stack).run(1000, 1).await.latency(), NONE);
}

async fn tracing() {
    let collector = Collector::start();
    let stack = start(config(json!({})).env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url), Duration::ZERO).await;
    let gateway = Target::gateway(&stack);
    row("With every turn traced: median and p99", gateway.run(2000, 1).await.latency(), NONE);
    row("With every turn traced: 64 at once", gateway.run(9600, AT_ONCE).await.rate(), NONE);
    assert!(!collector.spans().is_empty());
}

async fn session() {
    let stack = start(config(json!({})), Duration::ZERO).await;
    let mut gateway = Target::gateway(&stack);
    gateway.user = Some("regular");
    for (before, length) in [(75, 100), (850, 1000)] {
        gateway.run(before, 1).await;
        row(&format!("The turns around a session's {length}th"), gateway.run(50, 1).await.latency(), NONE);
    }
}

async fn scaling() {
    const CAP: usize = 20;
    let builder = config(json!({ "agents": { "defaults": { "maxConcurrent": CAP } } }));
    let stack = start(builder, Duration::from_millis(200)).await;
    let mut single = None;
    for (added, runtimes) in [(0, 1), (1, 2), (2, 4)] {
        for _ in 0..added {
            stack.replica("runtime", &[]).await;
        }
        let measured = Target::gateway(&stack).run(CAP * 30 * runtimes, CAP * 2 * runtimes).await;
        let gain = measured.per_second() / *single.get_or_insert(measured.per_second());
        row(
            &format!("Runtimes: {runtimes}, of {CAP} turns each, 200 ms model"),
            format!("{}, {gain:.2} times", measured.rate()),
            NONE,
        );
    }
}
