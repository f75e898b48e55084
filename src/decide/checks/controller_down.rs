use super::Definition;
use crate::decide::draft::Draft;
use crate::model::text::shell_word;
use crate::model::{Age, Cause, Check, Controller, Object, ObjectKind, Source};

pub const DEFINITION: Definition = Definition {
    check: Check::ControllerDown,
    when: "The `machine-api-controllers` Deployment exists and has no available replica. Every fix is held from the first moment.",
    ages: &[Age::ControllerDown],
    causes: &[
        (Cause::Unavailable, "It wants replicas, and none is available."),
        (Cause::ScaledDown, "It is scaled to zero."),
    ],
    fixes: &[],
    exclusive: false,
    can_run: |fleet| fleet.snapshot.is_whole(Source::Controller),
    run: |fleet| fleet.snapshot.controller.iter().filter(|it| it.available == 0).map(diagnose).collect(),
};

fn diagnose(controller: &Controller) -> Draft {
    let meta = &controller.meta;
    let (cause, summary, advice) = if controller.wanted == 0 {
        let advice = "Somebody may have done it on purpose, for maintenance. Ask before you scale it up.";
        (Cause::ScaledDown, "The machine controller is scaled to zero.", advice.to_owned())
    } else {
        let advice = format!("See why its pod does not run: oc -n {} get pods", shell_word(&meta.namespace));
        (Cause::Unavailable, "The machine controller has no available replica.", advice)
    };
    let object =
        Object { namespace: meta.namespace.clone(), ..Object::new(ObjectKind::Controller, &meta.name, meta.key()) };
    Draft {
        own_since: controller.unavailable_since,
        age: Some(Age::ControllerDown),
        evidence: vec!["No Machine is created, updated or deleted until it runs.".to_owned()],
        advice,
        ..Draft::new(Check::ControllerDown, cause, object, summary)
    }
}
