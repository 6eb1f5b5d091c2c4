//! `guildhall mcp`.

mod redirects;

use std::time::Duration;

use clap::Subcommand;
use guildhall_proto::tools::mcp_service_client::McpServiceClient;
use guildhall_proto::tools::{BeginSignInRequest, BeginSignInResponse, FinishSignInRequest, SignOutRequest};
use guildhall_rpc::{Channel, Role};
use serde_json::json;
use tonic::{Code, Status};

use self::redirects::Redirects;
use crate::cli::patient;
use crate::{Cli, Exit, Failure, Outcome, output, progress};

#[derive(Subcommand)]
pub enum Command {
    /// Sign the team in to a server that uses OAuth
    Login {
        /// Its name in tools.mcp
        server: String,
        /// Print the page to open, and end. Finish with --redirect
        #[arg(long)]
        no_wait: bool,
        /// Finish a sign-in that was begun earlier, with the address that the browser was sent to
        #[arg(long, value_name = "ADDRESS", conflicts_with = "no_wait")]
        redirect: Option<String>,
    },
    /// Remove a server's tokens, and ask it to revoke them
    Logout {
        /// Its name in tools.mcp
        server: String,
    },
}

type Client = McpServiceClient<Channel>;

pub async fn run(command: Command, cli: &Cli) -> Outcome {
    let mut client = Client::new(cli.clients()?.channel(Role::Tools));
    match command {
        Command::Login { server, redirect: Some(address), .. } => finish(cli, &mut client, &server, address).await?,
        Command::Login { server, no_wait, .. } => {
            let request = patient(BeginSignInRequest { server: server.clone() });
            let begun = progress::during(format!("Asking {server}"), client.begin_sign_in(request)).await?.into_inner();
            if no_wait {
                let (page, redirect_url) = (&begun.authorization_url, &begun.redirect_url);
                cli.show(&json!({ "url": page, "redirectUrl": redirect_url }), || page.clone());
                output::note(format!("Open that page and sign in. Then {}", how_to_finish(&server)));
            } else {
                wait(cli, &mut client, &server, &begun).await?;
            }
        }
        Command::Logout { server } => logout(cli, &mut client, server).await?,
    }
    Ok(Exit::Fine)
}

fn how_to_finish(server: &str) -> String {
    format!("run `guildhall mcp login {server} --redirect 'ADDRESS'`, with the address that the browser was sent to")
}

async fn wait(cli: &Cli, client: &mut Client, server: &str, begun: &BeginSignInResponse) -> Result<(), Failure> {
    let mut redirects = Redirects::watch(&begun.redirect_url).await;
    output::note(format!(
        "Open this page, and sign in:\n\n{}\n\nThe browser is then sent to {}. If it can't open that, as on another \
         machine or under compose, copy the whole address from its address bar, paste it here and press Enter.",
        begun.authorization_url, begun.redirect_url
    ));
    let until_signed_in = async {
        while let Some(redirect) = redirects.next().await {
            let finished = finish(cli, client, server, redirect.address.clone()).await;
            redirect.answer(finished.as_ref().map_or_else(Status::message, |()| "Signed in. You can close this page."));
            match finished {
                Err(status) if status.code() == Code::InvalidArgument => output::note(status.message()),
                finished => return Ok(finished?),
            }
        }
        Err(Failure::refused(format!("no address was pasted. After you have signed in, {}", how_to_finish(server))))
    };
    let ended = tokio::time::timeout(Duration::from_secs(begun.seconds.into()), until_signed_in).await;
    redirects.close().await;
    ended.map_err(|_| Failure::refused("nobody signed in in time; run this again"))?
}

async fn finish(cli: &Cli, client: &mut Client, server: &str, redirected_url: String) -> Result<(), Status> {
    let request = FinishSignInRequest { server: server.to_owned(), redirected_url };
    let scopes = progress::during("Signing in", client.finish_sign_in(patient(request))).await?.into_inner().scopes;
    cli.show(&json!({ "server": server, "scopes": scopes }), || {
        let granted = if scopes.is_empty() { String::new() } else { format!(", for {}", scopes.join(", ")) };
        format!("Signed in to {server}{granted}. `guildhall tools AGENT` shows its tools.")
    });
    Ok(())
}

async fn logout(cli: &Cli, client: &mut Client, server: String) -> Result<(), Status> {
    let request = patient(SignOutRequest { server: server.clone() });
    let ended = progress::during("Signing out", client.sign_out(request)).await?.into_inner();
    let why_not = output::non_empty(&ended.not_revoked_because);
    let is_revoked = ended.was_signed_in && why_not.is_none();
    cli.show(
        &json!({ "server": server, "wasSignedIn": ended.was_signed_in, "revoked": is_revoked }),
        || match why_not {
            _ if !ended.was_signed_in => format!("The team was not signed in to {server}."),
            None => format!("Signed out of {server}, which has revoked the tokens."),
            Some(why) => format!(
                "Signed out of {server}. The tokens are removed, but it has not revoked them: {why}. You can end the \
             access in your account there."
            ),
        },
    );
    Ok(())
}
