//! Each protocol's reader, given streams that no provider should send.

use super::*;

fn fuzz<D: Decoder + Default>(is_json_lines: bool, events: &[&str]) {
    let (start, end) = if is_json_lines { ("", "\n") } else { ("data: ", "\n\n") };
    let stream: String = events.iter().flat_map(|event| [start, event, end]).collect();
    guildhall_fuzz::fuzz(&[&stream], |text| {
        let (mut decoder, mut received) = (Box::<D>::default(), Received::default());
        let mut events = Events::new(is_json_lines);
        // Each line is made an event of its own, so that one that is repeated is read many times.
        let read = events.feed(text.replace('\n', end).as_bytes(), |data| {
            decoder.event(data, &mut received)?;
            received.check_bounds()
        });
        decoder.finish(&mut received);
        assert!(read.is_err() || received.text.len() <= text.len());
    });
}

#[test]
fn fuzz_chat_completions() {
    fuzz::<completions_stream::Stream>(
        false,
        &[
            r#"{"choices":[{"delta":{"content":"a","reasoning_details":[{"type":"reasoning.text","text":"b","index":0}]}}]}"#,
            r#"{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"c","function":{"name":"read","arguments":"{ "}}]}}]}"#,
            r#"{"choices":[{"finish_reason":"stop"}],"usage":{"prompt_tokens":1,"completion_tokens":2,"total_tokens":3}}"#,
        ],
    );
}

#[test]
fn fuzz_responses() {
    fuzz::<responses::Stream>(
        false,
        &[
            r#"{"type":"response.output_text.delta","output_index":0,"delta":"a"}"#,
            r#"{"type":"response.output_item.done","output_index":1,"item":{"type":"function_call","call_id":"c","name":"read","arguments":"{}"}}"#,
            r#"{"type":"response.completed","response":{"output":[],"usage":{"input_tokens":1,"output_tokens":2}}}"#,
        ],
    );
}

#[test]
fn fuzz_anthropic() {
    fuzz::<anthropic::Stream>(
        false,
        &[
            r#"{"type":"message_start","message":{"usage":{"input_tokens":1,"cache_read_input_tokens":2}}}"#,
            r#"{"type":"content_block_start","index":0,"content_block":{"type":"tool_use","id":"c","name":"read","input":{}}}"#,
            r#"{"type":"content_block_delta","index":0,"delta":{"type":"input_json_delta","partial_json":"{"}}"#,
            r#"{"type":"content_block_start","index":1,"content_block":{"type":"text","text":""}}"#,
            r#"{"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":"a"}}"#,
            r#"{"type":"message_delta","delta":{"stop_reason":"tool_use"},"usage":{"output_tokens":3}}"#,
        ],
    );
}

#[test]
fn fuzz_gemini() {
    fuzz::<gemini::Stream>(
        false,
        &[
            r#"{"candidates":[{"content":{"parts":[{"text":"a","thought":true},{"text":"b","thoughtSignature":"s"}]}}]}"#,
            r#"{"candidates":[{"content":{"parts":[{"functionCall":{"name":"read","args":{}}}]},"finishReason":"STOP"}]}"#,
            r#"{"usageMetadata":{"promptTokenCount":1,"candidatesTokenCount":2,"thoughtsTokenCount":3}}"#,
        ],
    );
}

#[test]
fn fuzz_ollama() {
    fuzz::<ollama::Stream>(
        true,
        &[
            r#"{"message":{"content":"a","thinking":"b","tool_calls":[{"function":{"name":"read","arguments":{}}}]}}"#,
            r#"{"done":true,"done_reason":"stop","prompt_eval_count":1,"eval_count":2}"#,
        ],
    );
}
