//! Times pages of `ListMessages` with 100,000 messages stored. It needs `redis-server` on the path.
//!
//! `cargo run --release -p guildhall-router --example bench_lists`

use std::error::Error;
use std::process::{ExitCode, Stdio};
use std::time::{Duration, Instant};

use futures::{StreamExt, TryStreamExt, stream};
use guildhall_config::{Env, Home};
use guildhall_proto::common::{Event, Peer, PeerKind, Sender};
use guildhall_proto::router::{ListMessagesRequest, Outcome, RouteRequest};
use guildhall_rpc::{Addresses, Clients, Launch, Role, bind};
use tokio_util::sync::CancellationToken;

const MESSAGES: usize = 100_000;
const RUNS: usize = 50;
const LIMIT_MS: f64 = 100.0;
const TOKEN: &str = "a-token-for-this-benchmark-alone";
const CONFIG: &str = r#"{
  agents: { list: [{ id: "ada", default: true }, { id: "bo" }] },
  messages: { queue: { cap: 100000 } },
  channels: { discord: { guilds: { "1": { agents: ["bo"] } } } },
}"#;

#[tokio::main]
async fn main() -> Result<ExitCode, Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let socket = folder.path().join("redis.sock");
    let mut redis = tokio::process::Command::new("redis-server");
    redis.args(["--port", "0", "--save", "", "--unixsocket"]).arg(&socket).current_dir(folder.path());
    let _redis = redis.stdout(Stdio::null()).kill_on_drop(true).spawn()?;
    tokio::time::timeout(Duration::from_secs(10), async {
        while !socket.exists() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    })
    .await?;

    let home = Home::new(folder.path());
    std::fs::write(home.config_file(), CONFIG)?;
    let listener = bind("127.0.0.1:0", "the benchmark").await?;
    let address = listener.local_addr()?.to_string();
    let env =
        Env::from_pairs([("GUILDHALL_TOKEN", TOKEN), ("GUILDHALL_ROUTER_ADDR", &address), ("GUILDHALL_LOG", "warn")]);
    let (addresses, shutdown, (ready, started)) =
        (Addresses::from_env(&env), CancellationToken::new(), tokio::sync::oneshot::channel());
    let clients = Clients::new(&addresses, TOKEN)?;
    let launch = Launch {
        role: Role::Router,
        home,
        env,
        addresses,
        redis_url: format!("redis+unix://{}", socket.display()),
        listener,
        http_listener: None,
        agents: Vec::new(),
        shutdown: shutdown.clone(),
        ready,
    };
    let measuring = async {
        let _stop = shutdown.drop_guard();
        started.await?;
        measure(&clients).await
    };
    let (served, holds) = tokio::join!(launch.run(|context| Box::pin(guildhall_router::run(context))), measuring);
    served?;
    Ok(ExitCode::from(u8::from(!holds?)))
}

async fn measure(clients: &Clients) -> Result<bool, Box<dyn Error>> {
    let route =
        |number| async move { clients.router().route(RouteRequest { event: Some(event(number)) }).await.map(drop) };
    stream::iter(0..MESSAGES).map(route).buffer_unordered(64).try_collect::<()>().await?;
    println!(
        "{MESSAGES} messages routed into 50 rooms. Each line is {RUNS} pages of 50 over gRPC, each following the last."
    );

    let all = ListMessagesRequest::default;
    let mut holds = true;
    for (name, mut request) in [
        ("no filter", all()),
        ("one room", ListMessagesRequest { room: "discord:7".into(), ..all() }),
        ("unanswered", ListMessagesRequest { unanswered: true, ..all() }),
        ("room and agent", ListMessagesRequest { room: "discord:7".into(), agent_id: "bo".into(), ..all() }),
        (
            "two long lists that never meet",
            ListMessagesRequest { outcome: Outcome::Drop.into(), agent_id: "ada".into(), ..all() },
        ),
    ] {
        let mut times = Vec::new();
        for _ in 0..RUNS {
            let start = Instant::now();
            request.page_token = clients.router().list_messages(request.clone()).await?.into_inner().next_page_token;
            times.push(start.elapsed().as_secs_f64() * 1000.0);
        }
        times.sort_by(f64::total_cmp);
        println!("{name}: median {:.1} ms, slowest {:.1} ms (limit {LIMIT_MS})", times[RUNS / 2], times[RUNS - 1]);
        holds &= times[RUNS - 1] <= LIMIT_MS;
    }
    Ok(holds)
}

/// Of each seven: two for ada, one for bo, two kept as context and two dropped.
fn event(number: usize) -> Event {
    Event {
        message_id: format!("discord:{number}"),
        channel: "discord".into(),
        account_id: "default".into(),
        peer: Some(Peer { kind: PeerKind::Channel.into(), id: (number % 50).to_string() }),
        guild_id: if number % 7 < 5 { "1" } else { "2" }.into(),
        sender: Some(Sender { id: "42".into(), ..Sender::default() }),
        text: ["@ada hi", "@ada hi", "@bo hi"].get(number % 7).unwrap_or(&"hi").to_string(),
        ..Event::default()
    }
}
