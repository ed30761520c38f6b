//! `Rules`, and the functions that only they may use.

use std::collections::{HashMap, HashSet};

use super::scope::{Context, Scope};
use super::{Halt, Step, all};
use crate::error::Diagnostic;
use crate::names::{Identifier, TypeName};
use crate::template::limits::Size;
use crate::template::tree::{Entry, Node, Span};
use crate::template::{Listing, Need};
use crate::value::{Json, Value};

/// The parameter types that a rule can look up. Each is a resource type and `::Id`.
const LISTABLE: [&str; 3] = ["AWS::EC2::SecurityGroup::Id", "AWS::EC2::Subnet::Id", "AWS::EC2::VPC::Id"];

type RuleFunction<'r, 'a> = fn(&mut Scope<'r, 'a>, &Node) -> Step;

impl<'r, 'a> Scope<'r, 'a> {
    pub fn check_rules(&mut self) {
        for rule in self.template.section("Rules") {
            let _ = self.traced(|scope| scope.check_rule(rule));
        }
    }

    fn check_rule(&mut self, rule: &Entry) -> Step<()> {
        let owner = format!("rule {}", rule.key);
        self.fields(&rule.value, &owner, &["RuleCondition", "Assertions"])?;
        let assertions = self.required(rule, &owner, "Assertions")?;
        if let Some(condition) = rule.value.get("RuleCondition")
            && !self.truth(condition, &owner)?
        {
            return Ok(());
        }
        all(assertions.one_or_many().iter().map(|assertion| self.check_assertion(assertion, &owner))).map(drop)
    }

    fn check_assertion(&mut self, assertion: &Node, rule: &str) -> Step<()> {
        self.fields(assertion, "an assertion", &["Assert", "AssertDescription"])?;
        let test =
            assertion.entry("Assert").ok_or_else(|| self.mistake(assertion.span, "an assertion has no Assert"))?;
        if self.truth(&test.value, rule)? {
            return Ok(());
        }
        let description = assertion.get("AssertDescription").and_then(Node::spelling);
        Err(self.mistake(test.key_span, format!("{rule} fails: {}", description.unwrap_or("its assertion is false"))))
    }

    pub fn rule_function(&mut self, call: &Entry) -> Step {
        let function: RuleFunction<'r, 'a> = match &*call.key {
            "Fn::Contains" => Self::contains,
            "Fn::EachMemberEquals" => Self::each_member_equals,
            "Fn::EachMemberIn" => Self::each_member_in,
            "Fn::RefAll" => Self::ref_all,
            "Fn::ValueOf" => Self::value_of,
            "Fn::ValueOfAll" => Self::value_of_all,
            _ => return Err(self.unknown_function(call)),
        };
        if self.context != Context::Rules {
            return Err(self.mistake(call.key_span, format!("{} can only be used in Rules", call.key)));
        }
        function(self, &call.value)
    }

    fn contains(&mut self, argument: &Node) -> Step {
        let [list, item] = self.two_operands(argument, "Fn::Contains takes [list, value]")?;
        Ok(Value::Bool(is_subset(&item, &list)))
    }

    fn each_member_equals(&mut self, argument: &Node) -> Step {
        let [list, item] = self.two_operands(argument, "Fn::EachMemberEquals takes [list, value]")?;
        Ok(Value::Bool(is_subset(&list, &item)))
    }

    fn each_member_in(&mut self, argument: &Node) -> Step {
        let [members, allowed] = self.two_operands(argument, "Fn::EachMemberIn takes [list, list]")?;
        Ok(Value::Bool(is_subset(&members, &allowed)))
    }

    fn two_operands(&mut self, argument: &Node, usage: &str) -> Step<[Vec<String>; 2]> {
        let operands: &[Node; 2] = self.arguments(argument, usage)?;
        let [left, right] = operands.each_ref().map(|operand| {
            let value = self.evaluate(operand)?;
            self.texts(&value, operand.span)
        });
        Ok([left?, right?])
    }

    /// The items of a list, or the one scalar. Halts on what is not known yet.
    fn texts(&mut self, value: &Value, span: Span) -> Step<Vec<String>> {
        let value = self.reveal(value, span)?;
        let items = value.as_list().unwrap_or(std::slice::from_ref(&value));
        let texts = items.iter().map(|item| match item.as_text() {
            Some(text) => Ok(text.to_owned()),
            None if item.is_opaque() => Err(Halt),
            None => Err(self.mistake(span, format!("a rule compares strings, but this holds {}", item.kind()))),
        });
        texts.collect()
    }

    fn ref_all(&mut self, argument: &Node) -> Step {
        let parameter_type = self.known_text(argument, "the type in Fn::RefAll")?;
        let listed = self.listing(&parameter_type, argument.span)?;
        Ok(Value::list(listed.iter().map(|(id, _)| id.as_str().into())))
    }

    fn value_of_all(&mut self, argument: &Node) -> Step {
        let [parameter_type, attribute] =
            self.two_names(argument, "Fn::ValueOfAll takes [parameter type, attribute]")?;
        let listed = self.listing(&parameter_type, argument.span)?;
        let values = listed.iter().map(|(_, model)| self.listed_attribute(model, &attribute, argument.span));
        values.collect::<Step<_>>().map(Value::List)
    }

    fn value_of(&mut self, argument: &Node) -> Step {
        let span = argument.span;
        let [name, attribute] = self.two_names(argument, "Fn::ValueOf takes [parameter, attribute]")?;
        let given = self.reference(&name, span)?;
        let ids = self.texts(&given, span)?;
        let parameter_type = self.parameters.get(name.as_str()).map_or("String", |parameter| parameter.item_type);
        let listed = self.listing(parameter_type, span)?;
        let models: HashMap<&str, &Json> = listed.iter().map(|(id, model)| (id.as_str(), model)).collect();
        let values = ids.iter().map(|id| match models.get(id.as_str()) {
            Some(model) => self.listed_attribute(model, &attribute, span),
            None => Err(self.skip_assertion(&format!("what parameter {name} names was not found"), span)),
        });
        let mut values = values.collect::<Step<Vec<_>>>()?;
        Ok(if given.as_list().is_none() && values.len() == 1 { values.remove(0) } else { Value::List(values) })
    }

    fn two_names(&mut self, argument: &Node, usage: &str) -> Step<[String; 2]> {
        let names: &[Node; 2] = self.arguments(argument, usage)?;
        let [first, second] = names.each_ref().map(|name| self.known_text(name, "a name in a rule's look-up"));
        Ok([first?, second?])
    }

    fn listing(&mut self, parameter_type: &str, span: Span) -> Step<&'a [(Identifier, Json)]> {
        let Some(type_name) = parameter_type.strip_suffix("::Id").filter(|_| LISTABLE.contains(&parameter_type)) else {
            return Err(self.skip_assertion(&format!("{parameter_type} cannot be looked up"), span));
        };
        match self.run.facts.lookups.get(type_name) {
            None => Err(self.need(Need::Lookup(TypeName::new(type_name)))),
            Some(Listing::Unavailable) => Err(self.skip_assertion(&format!("{type_name} cannot be listed"), span)),
            Some(Listing::Resources(listed)) => self.spend(Size::values(listed.len()), span).map(|()| &**listed),
        }
    }

    fn listed_attribute(&mut self, model: &Json, attribute: &str, span: Span) -> Step {
        let found = match attribute.strip_prefix("Tags.") {
            Some(key) => model.get("Tags").and_then(Json::as_array).map(|tags| {
                let tag = tags.iter().find(|tag| tag.get("Key").and_then(Json::as_str) == Some(key));
                tag.and_then(|tag| tag.get("Value")?.as_str()).unwrap_or_default()
            }),
            None => model.get(attribute).and_then(Json::as_str),
        };
        found.map(Value::from).ok_or_else(|| self.skip_assertion(&format!("the listing has no {attribute}"), span))
    }

    fn skip_assertion(&mut self, reason: &str, span: Span) -> Halt {
        self.report(Diagnostic::warning(format!("this assertion is not checked: {reason}")).at(self.locate(span)))
    }
}

fn is_subset(members: &[String], set: &[String]) -> bool {
    let set: HashSet<&String> = set.iter().collect();
    members.iter().all(|member| set.contains(member))
}
