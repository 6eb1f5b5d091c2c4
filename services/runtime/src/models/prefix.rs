//! Claude's reasoning is bound to all that came before it, and a request that replays it after anything else is refused.

use guildhall_proto::runtime::Image;
use sha2::{Digest, Sha256};

use crate::prompt::messages::Message;
use crate::prompt::system::{SystemPrompt, join};
use crate::prompt::tools::Tool;

/// Takes out each state whose prefix is no longer what it was, and returns the prefix of the next reply.
///
/// The states that are sent are part of a prefix too, so what remains is exactly what each reply followed.
pub fn keep_valid_states(
    system: &SystemPrompt,
    tools: &[Tool],
    images: &[(usize, &Image)],
    messages: &mut [Message],
) -> Vec<u8> {
    let mut digest = Sha256::new();
    add(&mut digest, [join(&system.steady), join(&system.passing)].each_ref().map(String::as_str));
    for tool in tools {
        add(&mut digest, [&tool.name, &tool.description, &tool.schema.to_string()]);
    }
    for (position, message) in messages.iter_mut().enumerate() {
        // Its message names the file, whose bytes never change.
        images.iter().filter(|(at, _)| *at == position).for_each(|_| add(&mut digest, ["image"]));
        match message {
            Message::User(text) => add(&mut digest, ["user", text]),
            Message::Assistant(reply) => {
                reply.state.take_if(|state| state.prefix_digest[..] != digest.clone().finalize()[..]);
                add(&mut digest, ["assistant", &reply.text, reply.state.map_or("", |state| &state.json)]);
                reply
                    .calls
                    .iter()
                    .for_each(|call| add(&mut digest, [&call.id, &call.name, &call.arguments, &call.result]));
            }
        }
    }
    digest.finalize().to_vec()
}

fn add<const N: usize>(digest: &mut Sha256, texts: [&str; N]) {
    for text in texts {
        digest.update((text.len() as u64).to_le_bytes());
        digest.update(text);
    }
}
