//! What a person is told once everything runs.

use std::net::SocketAddr;
use std::time::Duration;

use guildhall_console::{LINK_MINUTES, sign_in_link};
use guildhall_rpc::{Credentials, Role};
use guildhall_text::Language;
use tokio::time::{Instant, sleep};

use crate::{Cli, Exit, Failure, Outcome, output};

const START_WAIT: Duration = Duration::from_secs(120);
const POLL: Duration = Duration::from_millis(250);

pub async fn in_process(api: Option<SocketAddr>, cli: &Cli) {
    if let Some(api) = api {
        output::line(greeting(&format!("http://{api}"), "guildhall", cli).await);
    }
}

pub async fn under_compose(host: &str, cli: &Cli) -> Outcome {
    // A config that can't load is the likeliest reason for the router not to start.
    cli.document()?;
    let (clients, deadline) = (cli.clients()?, Instant::now() + START_WAIT);
    for &role in Role::ALL {
        while clients.check(role).await.is_err() {
            if Instant::now() > deadline {
                return Err(Failure::cannot(format!("{role} did not start; `docker compose logs {role}` says why")));
            }
            sleep(POLL).await;
        }
    }
    output::line(greeting(&format!("http://{host}:7700"), "./guildhall", cli).await);
    output::line(format!("  Jaeger   http://{host}:16686"));
    Ok(Exit::Fine)
}

async fn greeting(base: &str, command: &str, cli: &Cli) -> String {
    let config = cli.document().map(|document| document.config).unwrap_or_default();
    let agent = config.default_agent().or(config.agents.list.first()).map_or("AGENT", |agent| &agent.id);
    let token = cli.env().ok().and_then(|env| Credentials::from_env(&env).ok()).map(|it| it.operator);
    // Others can read a service's log, and the link signs its holder in.
    let token = token.filter(|_| std::env::var_os("GUILDHALL_SERVICE").is_none());
    let gaps = match cli.clients() {
        Ok(clients) => guildhall_setup::gaps(&clients, &config).await.unwrap_or_default(),
        Err(_) => Vec::new(),
    };
    let next = gaps
        .first()
        .map(|gap| format!("\n  Next     {} Run `{command} setup`, or open the console.", gap.describe(Language::En)));
    [
        format!("Guildhall is up.{}", next.unwrap_or_default()),
        match token {
            Some(token) => format!(
                "  Console  {}\n           It works once, for {LINK_MINUTES} minutes; `{command} console` prints another",
                sign_in_link(base, &token)
            ),
            None => format!("  Console  {base}; `{command} console` prints a link that signs you in"),
        },
        format!("  Try      {command} chat {agent} \"Hello\""),
        format!("  API      {base}/v1, with the key that `{command} token` prints"),
    ]
    .join("\n")
}
