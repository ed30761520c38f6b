use super::*;

fn knowing(secrets: &[&str]) -> Redactor {
    let redactor = Redactor::default();
    secrets.iter().for_each(|secret| redactor.add(secret));
    redactor
}

#[test]
fn a_secret_is_masked_however_it_is_quoted() {
    let redactor = knowing(&["Pa\"ss/word"]);
    for quoted in ["pa\"ss/WORD", "Pa\\\"ss/word", "Pa%22ss%2Fword", "UGEic3Mvd29yZA"] {
        assert_eq!(redactor.scrub(&format!("<{quoted}>")), "<****>");
    }
}

#[test]
fn whichever_characters_an_encoder_escapes_and_however_often() {
    let redactor = knowing(&["p@s s-é/&😀"]);
    for quoted in [
        "p%40s%20s-%C3%A9%2F%26%F0%9F%98%80",
        "p%40s+s%2D%c3%a9/&%F0%9F%98%80",
        "p%2540s%2520s-é/%2526😀",
        r"p@s s-\u00e9\/\u0026\ud83d\ude00",
        r"p@s s-\\u00e9/&😀",
        "p%40s%20s-%5Cu00e9/&😀",
        "p&#64;s s-&#xe9;/&amp;😀",
    ] {
        assert_eq!(redactor.scrub(&format!("%41 '{quoted}' \\n")), "%41 '****' \\n", "{quoted}");
    }
    assert_eq!(knowing(&[r"50%41\n"]).scrub(r"50%41\\n, 50%2541%5Cn"), "****, ****");
}

#[test]
fn a_secret_that_a_reply_cuts_short_is_masked_wherever_the_cut_is() {
    let mut random = fastrand::Rng::with_seed(1);
    let key: String = (0..700).map(|at| if at % 65 == 64 { '\n' } else { random.alphanumeric() }).collect();
    let redactor = knowing(&[&key]);
    for kept in SHORTEST_START..=key.len() {
        let start = &key[..kept];
        assert_eq!(redactor.scrub_reply(&format!("bad: {start}")), "bad: ****", "{kept}");
        assert_eq!(redactor.scrub_reply(&format!("{}... (Code)", start.replace('\n', "\\n"))), "****... (Code)");
    }
}

#[test]
fn text_that_only_starts_like_a_secret_is_not_one() {
    let redactor = knowing(&["arn:aws:sqs:us-east-1:1:hidden"]);
    assert_eq!(redactor.scrub_reply("no arn:aws:sqs:us-east-1:1:jobs"), "no arn:aws:sqs:us-east-1:1:jobs");
    assert!(!redactor.occurs_in("arn:aws:sqs:us-east-1"));
}

#[test]
fn overlapping_secrets_leave_nothing_between_them() {
    assert_eq!(knowing(&["abcdef", "defghi"]).scrub("x abcdefghi y"), "x **** y");
    assert_eq!(knowing(&["abcde", "abcdeaz", "abcdefg"]).scrub("abcdef abcdefg"), "****f ****");
}

#[test]
fn a_short_secret_is_masked_only_as_a_word_of_a_reply() {
    let redactor = knowing(&["at", ""]);
    assert_eq!(redactor.scrub_reply("at that state"), "**** that state");
    assert_eq!(redactor.scrub("at that state"), "at that state");
}
