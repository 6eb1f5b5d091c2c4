//! `models test`.

use std::time::{Duration, Instant};

use clap::Args;
use guildhall_config::catalogue;
use guildhall_proto::runtime::{TestModelRequest, TestModelResponse};
use guildhall_rpc::Role;
use serde_json::{Value, json};

use crate::commands::sessions::{cost, usage_json};
use crate::{Cli, Exit, Failure, Outcome, output, progress::Progress};

/// Time for a local server to load its model.
const LONGEST_TEST: Duration = Duration::from_secs(10 * 60);

#[derive(Args)]
pub struct Arguments {
    /// A model as provider/model, or a built-in provider for its default [default: each of the agent's models]
    model: Option<String>,
    /// The agent whose keys, settings and budget are used [default: the default agent]
    #[arg(long)]
    agent: Option<String>,
}

pub async fn run(arguments: &Arguments, cli: &Cli) -> Outcome {
    let document = cli.document()?;
    let (config, env, today) = (&document.config, document.env(), catalogue::today());
    let agent = match &arguments.agent {
        Some(id) => config.agent(id),
        None => config.default_agent().or(config.agents.list.first()),
    };
    let agent = agent
        .ok_or_else(|| Failure::refused("there is no such agent; `guildhall config get agents.list` shows them"))?;
    // The runtime is used where it runs: it counts the cost, and may have keys that this process lacks.
    let mut runtime = None;
    if let Ok(clients) = cli.clients()
        && clients.check(Role::Runtime).await.is_ok()
    {
        runtime = Some(clients.runtime());
    }
    let names = match (&arguments.model, &mut runtime) {
        (Some(name), _) => {
            vec![catalogue::preset(name).and_then(|it| config.default_model(it, today)).unwrap_or(name.clone())]
        }
        (None, Some(runtime)) => {
            let request =
                guildhall_proto::runtime::CheckModelsRequest { agent_id: agent.id.to_string(), ask_providers: false };
            runtime.check_models(request).await?.into_inner().models.into_iter().map(|model| model.name).collect()
        }
        (None, None) => config.models_in(agent, env, today),
    };
    if names.iter().all(String::is_empty) {
        return Err(Failure::refused("no model is set up; `guildhall models list` shows which key to put in .env"));
    }

    let mut results = Vec::new();
    for name in names {
        let (started, progress) = (Instant::now(), Progress::start(format!("Testing {name}")));
        let TestModelResponse { problem, usage } = match &mut runtime {
            Some(runtime) => {
                let mut request = tonic::Request::new(TestModelRequest {
                    agent_id: agent.id.to_string(),
                    model: name.clone(),
                    ..Default::default()
                });
                request.set_timeout(LONGEST_TEST);
                runtime.test_model(request).await?.into_inner()
            }
            None => guildhall_runtime::test_model_alone(config, env, agent, &name).await,
        };
        drop(progress);
        let seconds = started.elapsed().as_secs_f64();
        if !cli.json {
            let outcome = if problem.is_empty() { "it called a tool and used the result" } else { &problem };
            let (mark, cost) = (if problem.is_empty() { "ok" } else { "failed" }, cost(usage));
            output::line(format!("{mark}: {name}, in {seconds:.1} s, for {cost}: {outcome}"));
        }
        results.push(json!({ "model": name, "ok": problem.is_empty(), "problem": problem, "seconds": seconds, "usage": usage_json(&usage.unwrap_or_default()) }));
    }
    let is_fine = results.iter().all(|result| result["ok"] == true);
    if cli.json {
        output::json(&json!({ "results": Value::from(results) }));
    } else if runtime.is_none() {
        output::note("No runtime answers, so this ran outside the budgets, and is not in the usage report.");
    }
    Ok(Exit::fine_if(is_fine))
}
