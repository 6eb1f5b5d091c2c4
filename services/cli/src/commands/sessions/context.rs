//! `sessions show --context`.

use guildhall_proto::runtime::{GetContextRequest, GetContextResponse, SessionName};

use crate::json::shapes;
use crate::{Cli, Failure, output};

pub async fn show(cli: &Cli, name: SessionName) -> Result<(), Failure> {
    let context = cli.clients()?.runtime().get_context(GetContextRequest { session: Some(name) }).await?.into_inner();
    cli.show_message(&context, context_json, || text(&context));
    Ok(())
}

shapes! {
    fn context_json(runtime::GetContextResponse) {
        model, context_window, compact_at_tokens,
        parts { name, bytes: size_bytes, tokens, note },
        withheld { name, reason },
    }
}

fn text(context: &GetContextResponse) -> String {
    let GetContextResponse { model, context_window, compact_at_tokens, parts, withheld } = context;
    let total: u64 = parts.iter().map(|part| part.tokens).sum();
    let rows = parts
        .iter()
        .map(|part| [part.name.clone(), part.size_bytes.to_string(), part.tokens.to_string(), part.note.clone()]);
    let mut blocks = vec![output::table(&["SENT", "BYTES", "TOKENS", "NOTE"], rows)];
    blocks.push(if model.is_empty() {
        format!("About {total} tokens. No model can be used: `guildhall doctor` says why.")
    } else {
        format!(
            "About {total} of {model}'s {context_window} tokens. The transcript is compacted at {compact_at_tokens}."
        )
    });
    if !withheld.is_empty() {
        blocks.push(output::table(&["WITHHELD", "WHY"], withheld.iter().map(|part| [&part.name, &part.reason])));
    }
    blocks.join("\n\n")
}
