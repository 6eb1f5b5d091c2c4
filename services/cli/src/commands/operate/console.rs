//! `guildhall console`.

use clap::Args;
use guildhall_console::{LINK_MINUTES, sign_in_link};
use guildhall_rpc::Credentials;
use serde_json::json;

use crate::commands::run::roles::http_address;
use crate::{Cli, Exit, Outcome};

#[derive(Args)]
pub struct Arguments {
    /// Where your browser reaches the gateway, such as https://agents.example.com [default: its HTTP address]
    #[arg(long)]
    url: Option<String>,
}

pub fn run(arguments: Arguments, cli: &Cli) -> Outcome {
    let env = cli.env()?;
    let address = http_address(&env);
    // A gateway that listens on every address is reached on loopback too.
    let own = || format!("http://{}", address.replace("0.0.0.0:", "127.0.0.1:").replace("[::]:", "[::1]:"));
    let link = sign_in_link(&arguments.url.unwrap_or_else(own), &Credentials::from_env(&env)?.operator);
    cli.show(&json!({ "url": link, "minutes": LINK_MINUTES }), || link.clone());
    Ok(Exit::Fine)
}
