use serde_json::json;

use super::*;
use crate::template::tree::Content;
use crate::value::Json;

pub fn read(bytes: &[u8]) -> Result<Json, String> {
    parse("t", bytes).map(|document| plain(&document.root)).map_err(|error| {
        let only = &error.diagnostics[0];
        format!("{:?} {} ({})", only.location, only.message, only.help.as_deref().unwrap_or_default())
    })
}

fn plain(node: &Node) -> Json {
    match &node.content {
        Content::Null => Json::Null,
        Content::Scalar(scalar, text) => scalar.value(text).to_json().unwrap(),
        Content::List(items) => items.iter().map(plain).collect(),
        Content::Map(entries) => entries.iter().map(|entry| (&*entry.key, plain(&entry.value))).collect(),
    }
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    for text in [
        "A: Zoë 😀\nB: |\n  x\n  y\n",
        "# Title\r\n---\r\nA: Zoë 😀\r\nB: |\r\n  x\r\n  y\r\n...\r\n",
        "%YAML 1.1\n---\nA:\tZoë 😀\nB: \"x\\ny\\n\"\n---\n",
        "{\n\t\"A\":\t\"Zo\\u00eb \\ud83d\\ude00\",\n\t\"B\"\n:\"x\\ny\\n\"}",
        r#"{"A": Zoë 😀, B: "x\ny\n",}"#,
    ] {
        let marked = format!("\u{feff}{text}");
        let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
        let (little, big) = (u16::to_le_bytes, u16::to_be_bytes);
        for bytes in
            [text.into(), utf16(text, little), utf16(&marked, little), utf16(&marked, big), marked.into_bytes()]
        {
            assert_eq!(read(&bytes), Ok(json!({"A": "Zoë 😀", "B": "x\ny\n"})), "{text}");
        }
    }
}

#[test]
fn a_no_break_space_in_a_value_or_in_quotes_is_kept() {
    let found = read("a: x:\u{a0}y\n'\u{a0}b': 1".as_bytes());
    assert_eq!(found, Ok(json!({"a": "x:\u{a0}y", "\u{a0}b": 1})));
}

#[test]
fn a_json_key_may_be_long() {
    let json = json!({"k".repeat(5000): "a/b"});
    assert_eq!(read(json.to_string().replace('/', "\\/").as_bytes()), Ok(json));
}

#[test]
fn scalars_are_typed_as_cloudformation_types_them() {
    let text = "[yes, Off, y, 'no', ~, 12, -1.5, 012, 0x1F, 1_000, 1:30, 2012-10-17, .inf, !!str 1, !!int '1', {on: 1, 01: 2}]";
    let expected = json!([
        true, false, "y", "no", null, 12, -1.5, "012", "0x1F", "1_000", "1:30", "2012-10-17", ".inf", "1", 1,
        {"on": 1, "01": 2}
    ]);
    assert_eq!(read(text.as_bytes()), Ok(expected));
}

#[test]
fn short_tags_anchors_and_merges_are_written_out() {
    let text = "
a: &a {x: !Ref yes, y: 1}
b: &b {y: 2, z: !Not [!Condition C]}
c: {x: 0, <<: [*a, *b], '<<': &r !GetAtt A.B, r: *r}
d: !GetAZs
";
    let found = read(text.as_bytes()).unwrap();
    assert_eq!(found["a"], json!({"x": {"Ref": "yes"}, "y": 1}));
    let attribute = json!({"Fn::GetAtt": "A.B"});
    assert_eq!(
        found["c"],
        json!({"x": 0, "y": 1, "z": {"Fn::Not": [{"Condition": "C"}]}, "<<": attribute, "r": attribute})
    );
    assert_eq!(found["d"], json!({"Fn::GetAZs": ""}));
}

#[test]
fn spans_count_bytes_after_every_kind_of_wide_text() {
    let yaml = "# é😀\na: é 😀 # é\nb: 'é'\nc: |\n  é😀 é😀 é😀 é😀 é😀 é😀 é😀 é😀\nd: >\n  é\ne: [&é é, \"é\"]\nlast: valüe\n";
    for text in [yaml, r#"{"é😀": ["é"], "last": "valüe"}"#] {
        let document = parse("t", text.as_bytes()).unwrap();
        let last = document.root.entry("last").unwrap();
        let spelt = |span: Span| text[span.locate(&document.source).span].trim_matches('"');
        assert_eq!((spelt(last.key_span), spelt(last.value.span)), ("last", "valüe"));
    }
}

#[test]
fn an_unreadable_file_is_explained() {
    for (bytes, cause) in [
        (&b" # nothing\n"[..], "t is empty"),
        (b"a: 1\nb: Zo\xeb", "t:2 has bytes that are not UTF-8"),
        (b"a: 1\nb: \0", "t:2 is not text"),
        (b"a: 1\n---\nb: 2", "t:3) t holds more than one YAML document"),
        (b"a:\n\tb: 1", "indent with spaces"),
        (b"a: !Base64 !Sub x", "a value takes one tag"),
        (b"a: *.example.com", "in quotes"),
        (b"a: {{resolve:ssm:x}}", "dynamic reference"),
        (b"a: !!binary aGk=", "tag that templates do not support"),
        (b"a: &a [*a]", "inside its own anchor"),
        (b"a: {<<: 1}", "merge key"),
        (b"a: 1\n<<<<<<< HEAD\nb: 1\n=======\nb: 2\n>>>>>>> x", "t:2) t has an unresolved merge conflict"),
        (b"{\n// note\n\"a\": 1}", "JSON has no comments"),
        (b"// note\n{\"a\": 1}", "JSON has no comments"),
        (b"/* note */\n[\"a=1\"]", "JSON has no comments"),
        (b"```yaml\na: 1\n```", "Markdown code block"),
        ("a:\u{a0}1\n\nb: 2".as_bytes(), "t:1) t has a no-break space"),
        ("a: 1\nb:\u{a0}2\nc: 3".as_bytes(), "t:2) t has a no-break space"),
        ("a: 'x:\u{a0}y'\nb: 1\nc: d: e".as_bytes(), "t:3) t is not valid YAML"),
        ("a:\n\u{a0} b: 1".as_bytes(), "t:2) t is indented with no-break spaces"),
        (b"{\"a\": 1\n \"b\": 2}", "t:2) t is not valid JSON: expected a comma or }"),
        (b"{\"a\": [1", "ends too soon"),
    ] {
        let found = read(bytes).unwrap_err();
        assert!(found.contains(cause), "{found}");
    }
}

#[test]
fn an_absurd_file_is_refused() {
    let aliases = |count, of: &str| {
        let line = |n: usize| format!("a{}: &a{} [{}]\n", n + 1, n + 1, of.replace('@', &format!("*a{n}")));
        format!("a0: &a0 x\n{}", (0..count).map(line).collect::<String>())
    };
    for (text, cause) in [
        (format!("{{\"a\": {}", "[".repeat(200_000)), "128 levels"),
        (format!("a: {}", "[".repeat(200_000)), "128 levels"),
        ("- ".repeat(200_000), "128 levels"),
        (aliases(200, "@"), "128 levels"),
        (aliases(12, "@, @, @, @, @, @, @, @, @"), "2 million values"),
        (format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), "*a, ".repeat(100)), "64 MiB"),
        (format!("[[{}]]", "1,".repeat(limits::YAML_LOOKAHEAD)), "a million punctuation marks"),
        (" ".repeat(limits::FILE_BYTES + 1), "larger than 32 MiB"),
    ] {
        let found = read(text.as_bytes()).unwrap_err();
        assert!(found.contains(cause), "{found}");
    }
}

#[test]
fn quotes_and_brackets_may_go_on_at_any_indentation() {
    let text = "
top:
  script: |
    echo \"open
    [
  plain: it's
    \"open too
  list:
    - a: !Sub \"one
    two \\\"

three \\
 four\"
      b: 'it''s
# text'
      c: !If [x, # it's a comment ]
  {k: don't,
\"l\": [']']
}
      ]
last: é
";
    let item = json!({"a": {"Fn::Sub": "one two \"\nthree four"}, "b": "it's # text", "c": {"Fn::If": ["x", {"k": "don't", "l": ["]"]}]}});
    let top = json!({"script": "echo \"open\n[\n", "plain": "it's \"open too", "list": [item]});
    for text in [text.to_owned(), text.replace('\n', "\r\n")] {
        assert_eq!(read(text.as_bytes()), Ok(json!({"top": top, "last": "é"})));
        let document = parse("t", text.as_bytes()).unwrap();
        assert_eq!(&text[document.root.get("last").unwrap().span.locate(&document.source).span], "é");
    }
    assert!(read(format!("{text}b: c: d").as_bytes()).unwrap_err().contains("t:22)"));
    assert!(read(b"a:\n  b: 'open\nc: 'x'\n").unwrap_err().contains("t:2)"));
}
