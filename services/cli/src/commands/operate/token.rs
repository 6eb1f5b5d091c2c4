//! `guildhall token`.

use clap::{Args, Subcommand, ValueEnum};
use guildhall_proto::common::TokenRole;
use guildhall_proto::gateway::{CreateTokenRequest, ListTokensRequest, RevokeTokenRequest};
use guildhall_rpc::Credentials;
use serde_json::json;

use super::admin;
use crate::json::shapes;
use crate::{Cli, Exit, Outcome, output};

#[derive(Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// Make a token, and print it this once. Its holder speaks as api:NAME
    Create {
        /// A name for its holder
        name: String,
        /// What its holder may do
        #[arg(long, value_enum, default_value = "chat")]
        role: Role,
    },
    /// List the named tokens
    List,
    /// End a token at once
    Revoke {
        /// The token's name
        name: String,
    },
}

#[derive(Clone, Copy, ValueEnum)]
enum Role {
    /// May talk to agents
    Chat = TokenRole::Chat as isize,
    /// May also see their own records
    Member = TokenRole::Member as isize,
    /// May do everything
    Operator = TokenRole::Operator as isize,
    /// May only be the bridge of the platform called NAME
    Bridge = TokenRole::Bridge as isize,
}

pub async fn run(arguments: Arguments, cli: &Cli) -> Outcome {
    let print = |token: String| cli.show(&json!({ "token": token }), || token.clone());
    match arguments.action {
        None => print(Credentials::from_env(&cli.env()?)?.operator),
        Some(Action::Create { name, role }) => {
            print(admin(cli)?.create_token(CreateTokenRequest { name, role: role as i32 }).await?.into_inner().token);
        }
        Some(Action::List) => {
            let tokens = admin(cli)?.list_tokens(ListTokensRequest {}).await?.into_inner().tokens;
            let rows = tokens
                .iter()
                .map(|it| [it.name.clone(), output::word(it.role().as_str_name()), output::time(it.create_time)]);
            cli.show_list("tokens", &tokens, token_json, || output::table(&["NAME", "ROLE", "CREATED"], rows));
        }
        Some(Action::Revoke { name }) => {
            admin(cli)?.revoke_token(RevokeTokenRequest { name: name.clone() }).await?;
            cli.show(&json!({ "revoked": name }), || format!("Revoked {name}."));
        }
    }
    Ok(Exit::Fine)
}

shapes! {
    fn token_json(common::ApiToken) { name, role, created: create_time }
}
