"""The migration guide's recipes, read from the guide itself."""

import json
import re

from harness import ROOT


def test_the_recipe_for_svix_channels_delivers_an_event_that_has_several(org, listener):
    guide = (ROOT / "docs/migrating.md").read_text()
    recipe = guide.partition("### Channels")[2].partition("\n#")[0]
    endpoint, event = map(json.loads, re.findall(r"-d '(.*)'", recipe))
    assert len(event["data"]["channels"]) > 1
    in_channel, in_none = listener.receiver(), listener.receiver()
    org.post("/v1/webhooks", **endpoint | {"url": in_channel.url})
    org.endpoint(in_none.url)

    for elsewhere in [{"channels": ["another"]}, {"channels": []}, {}]:
        assert org.post("/v1/events", **event | {"data": elsewhere})["delivery_count"] == 1
    assert org.post("/v1/events", **event)["delivery_count"] == 2
    assert [request.json() for request in in_channel.wait()] == [event["data"]]
