"""Keeps pycrdt documents for the property test: one JSON request a line, and one answer."""

import base64
import json
import random
import sys

from pycrdt import Array, Doc, Map, Text, XmlElement, XmlFragment, XmlText

WORDS = ["a", "bc", "é", "日本", "😀", "x😀y", "\n"]


def value(rng):
    return rng.choice(
        [
            lambda: Text(rng.choice(WORDS)),
            lambda: Array([1, "two"]),
            lambda: Map({"k": Text("v")}),
            lambda: rng.choice([None, True, -70000, 63, 64, 0.5, 0.1, 2**40, "é", [1, {"a": []}]]),
        ]
    )()


def edit(rng, shared):
    if isinstance(shared, Text):
        # pycrdt counts UTF-8 bytes.
        text = str(shared)
        start = rng.randint(0, len(text))
        at = len(text[:start].encode())
        size = len(text[start : start + rng.randint(1, 4)].encode())
        if size and rng.random() < 0.4:
            del shared[at : at + size]
        else:
            shared.insert(at, rng.choice(WORDS))
        return
    children = list(shared.values() if isinstance(shared, Map) else shared)
    nested = [c for c in children if isinstance(c, (Text, Array, Map))]
    if nested and rng.random() < 0.6:
        edit(rng, rng.choice(nested))
    elif isinstance(shared, Map):
        key = rng.choice("abc")
        if key in shared and rng.random() < 0.3:
            del shared[key]
        else:
            shared[key] = value(rng)
    elif len(shared) and rng.random() < 0.3:
        del shared[rng.randrange(len(shared))]
    else:
        shared.insert(rng.randint(0, len(shared)), value(rng))


def rare(doc):
    """Makes the kinds of content that notebooks don't use, and then one that they do."""
    text = doc.get("text", type=Text)
    text += "bold"
    text.format(0, 2, {"b": True})
    text.insert_embed(2, {"image": "x"})
    doc.get("xml", type=XmlFragment).children.append(XmlElement("p", {"a": "b"}, [XmlText("t")]))
    doc.get("array", type=Array).extend([b"\x01", Doc(), "last"])


def main():
    docs, roots, made = {}, {}, []
    for line in sys.stdin:
        request = json.loads(line)
        client = request["client"]
        if client not in docs:
            doc = docs[client] = Doc(client_id=client)
            roots[client] = {
                "text": doc.get("text", type=Text),
                "array": doc.get("array", type=Array),
                "map": doc.get("map", type=Map),
            }
            doc.observe(lambda event: made.append(event.update))
        doc, answer = docs[client], {}
        made.clear()
        if request["do"] == "edit":
            rng = random.Random(request["seed"])
            with doc.transaction():
                for _ in range(rng.randint(1, 3)):
                    edit(rng, rng.choice(list(roots[client].values())))
            answer["update"] = base64.b64encode(made[0] if made else b"\0\0").decode()
        elif request["do"] == "apply":
            doc.apply_update(base64.b64decode(request["update"]))
        elif request["do"] == "rare":
            rare(doc)
            answer["update"] = base64.b64encode(doc.get_update()).decode()
        else:
            answer["update"] = base64.b64encode(doc.get_update()).decode()
            answer["content"] = {name: root.to_py() for name, root in roots[client].items()}
        print(json.dumps(answer), flush=True)


main()
