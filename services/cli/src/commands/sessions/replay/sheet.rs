//! A turn and its replay, side by side.

use comfy_table::{ColumnConstraint, ContentArrangement, Table, Width, presets};
use guildhall_proto::common::Usage;
use guildhall_proto::runtime::{ComparedCall, ReplayTurnResponse, TurnAccount};
use guildhall_text::excerpt;

use crate::commands::sessions::cost;
use crate::commands::sessions::transcript::{labelled, shortened};
use crate::output;

/// Two such columns and their labels fit in a hundred characters.
const COLUMN_WIDTH: u16 = 46;
const MESSAGE_CHARS: usize = 300;

pub fn of_turn(turn: &ReplayTurnResponse) -> String {
    let sides = [&turn.original, &turn.replayed].map(|side| side.clone().unwrap_or_default());
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(["", "ORIGINAL", "REPLAY"]);
    let mut row = |label: &str, cell: &dyn Fn(&TurnAccount) -> String| {
        let [original, replayed] = sides.each_ref().map(|side| cell(side).replace('\t', " "));
        if !original.is_empty() || !replayed.is_empty() {
            table.add_row([label.to_owned(), original, replayed]);
        }
    };
    row("model", &|side| side.model.clone());
    row("ended", &|side| output::word(side.status().as_str_name()));
    row("cost", &|side| spent(side.usage));
    row("time", &|side| seconds(side.milliseconds));
    row("calls", &|side| side.calls.iter().map(call).collect::<Vec<_>>().join("\n"));
    row("reply", &|side| side.reply.clone());
    row("remark", &|side| side.remark.clone());
    table.set_content_arrangement(ContentArrangement::Disabled);
    for (position, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if position > 0 {
            column.set_constraint(ColumnConstraint::Absolute(Width::Fixed(COLUMN_WIDTH)));
        }
    }

    let mut lines = vec![
        format!("{}  {} ({})", output::time(turn.create_time), turn.turn_id, turn.audience),
        labelled("message", &excerpt(&turn.message, MESSAGE_CHARS)),
        table.trim_fmt(),
        if turn.diff.is_empty() { "The replies are the same.".to_owned() } else { labelled("diff", &turn.diff) },
    ];
    lines.extend(Some(unanswered_calls(turn)).filter(|count| *count > 0).map(|count| {
        format!(
            "The journal could not answer {count} of the replay's calls (≠). None was made, and the model was told so."
        )
    }));
    lines.extend(turn.caveats.iter().cloned());
    lines.join("\n") + "\n"
}

pub fn totals(turns: &[ReplayTurnResponse]) -> String {
    let total = |sides: Vec<&TurnAccount>| {
        let mut usage = Usage::default();
        for spent in sides.iter().flat_map(|side| side.usage) {
            usage.micro_usd += spent.micro_usd;
            usage.guessed_micro_usd += spent.guessed_micro_usd;
        }
        format!("{} in {}", cost(Some(usage)), seconds(sides.iter().map(|side| side.milliseconds).sum()))
    };
    format!(
        "Turns replayed: {}. Replies that differ: {}. Calls that the journal could not answer: {}.\nOriginal: {}. Replay: {}.",
        turns.len(),
        turns.iter().filter(|turn| !turn.diff.is_empty()).count(),
        turns.iter().map(unanswered_calls).sum::<usize>(),
        total(turns.iter().flat_map(|turn| &turn.original).collect()),
        total(turns.iter().flat_map(|turn| &turn.replayed).collect()),
    )
}

pub fn unanswered_calls(turn: &ReplayTurnResponse) -> usize {
    turn.replayed.iter().flat_map(|side| &side.calls).filter(|call| !call.is_matched).count()
}

fn call(call: &ComparedCall) -> String {
    format!("{} {} {}", if call.is_matched { "=" } else { "≠" }, shortened(&call.tool), shortened(&call.arguments_json))
}

fn spent(usage: Option<Usage>) -> String {
    let Usage { input_tokens, output_tokens, .. } = usage.unwrap_or_default();
    format!("{}, {input_tokens} tokens in, {output_tokens} out", cost(usage))
}

fn seconds(milliseconds: u64) -> String {
    format!("{:.1} s", milliseconds as f64 / 1e3)
}
