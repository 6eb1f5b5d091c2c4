//! What policy, receipt and audit add to a tool call.
//!
//! It starts the `guildhall` in `GUILDHALL_BIN` on a Redis with `appendfsync always`, and times `RunCall` from a
//! client, one call at a time, as the runtime makes it. From that it takes the time of the bare work: a gRPC call that
//! is refused before it does anything, and the same file operation made directly.

use std::error::Error;
use std::io::Write;
use std::time::{Duration, Instant};

use guildhall_proto::common::ToolStatus;
use guildhall_proto::tools::RunCallRequest;
use guildhall_proto::tools::tools_service_client::ToolsServiceClient;
use guildhall_tests::{HeldTurn, Stack, json};

const CALLS: usize = 1000;
/// As many calls as a turn of the default 40 steps can make one after another.
const CALLS_A_TURN: usize = 40;

pub async fn run() -> Result<(), Box<dyn Error>> {
    let note = "A line of a note.\n".repeat(50);
    let rules = json!([{"tool": "group:fs", "when": {"path": ["private/*"]}, "tier": "red"}]);
    let limits = json!([{"tool": "*", "when": {"path": ["*.key"]}}]);
    let config = json!({"tools": {"profile": "coding", "rules": rules, "limits": limits}});
    println!("{CALLS} calls of each, on a file of {} bytes; milliseconds", note.len());
    println!("tool   median     p99    bare   added");
    for (tool, arguments) in
        [("read", json!({"path": "note.md"})), ("write", json!({"path": "note.md", "content": note}))]
    {
        let (mut whole, mut bare) = (Vec::new(), Vec::new());
        while whole.len() < CALLS {
            let stack = Stack::with(config.clone()).file("workspaces/ada/note.md", &note).start().await;
            let (mut turn, mut tools) =
                (HeldTurn::start(&stack, "ada").await, ToolsServiceClient::new(stack.channel("tools")));
            let (file, draft) = (stack.path("workspaces/ada/note.md"), stack.path("workspaces/ada/draft"));
            for call in 0..=CALLS_A_TURN {
                let request = turn.journal(tool, &arguments).await;
                let start = Instant::now();
                let result = tools.run_call(request).await?.into_inner().result.unwrap_or_default();
                let took = start.elapsed();
                if result.status() != ToolStatus::Ok {
                    return Err(result.content.into());
                }

                let start = Instant::now();
                tools.run_call(RunCallRequest::default()).await.ok();
                if tool == "read" {
                    std::fs::read(&file)?;
                } else {
                    let mut written = std::fs::File::create(&draft)?;
                    written.write_all(note.as_bytes())?;
                    written.sync_all()?;
                    std::fs::rename(&draft, &file)?;
                }
                // The first call of a process connects, and compiles the tool's schema.
                if call > 0 {
                    bare.push(start.elapsed());
                    whole.push(took);
                }
            }
        }
        let [median, p99, bare] = [percentile(&mut whole, 50), percentile(&mut whole, 99), percentile(&mut bare, 50)];
        println!("{tool:<5} {median:>7.2} {p99:>7.2} {bare:>7.2} {:>7.2}", median - bare);
    }
    Ok(())
}

fn percentile(times: &mut [Duration], percent: usize) -> f64 {
    times.sort();
    times[times.len() * percent / 100].as_secs_f64() * 1000.0
}
