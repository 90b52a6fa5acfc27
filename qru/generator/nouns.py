"""What the generator must know of a noun that COCO has no box for. The lists are model-labelled."""

from qru.data.coco import plural
from qru.generator.facts import CATEGORIES, Thing

# Where WordNet's first sense is too coarse, or is not what people mean in a photo.
_SORTS = {
    "garment": "shirt jacket coat sweater vest jersey blouse hoodie sweatshirt pants shorts jeans "
    "skirt shoe boot sock sneaker sandal hat cap helmet uniform outfit dress suit scarf apron "
    "wetsuit costume clothes clothing headband robe swimsuit necktie visor sleeve bandana attire "
    "goggles sunglasses glasses belt pajamas snowsuit parka mittens headgear bib suspenders "
    "wristband bracelet necklace tank_top baseball_cap bathing_suit tennis_shoes",
    "place": "room kitchen bathroom bedroom restroom office restaurant store shop street road "
    "highway intersection sidewalk zoo park beach airport station stadium garden yard backyard "
    "hotel church farm court field pasture forest runway platform enclosure living_room "
    "dining_room hotel_room tennis_court train_station gas_station apartment cafe mall gym harbor "
    "hallway patio porch playground garage freeway roadway driveway woods diner",
    "person": "man woman person child kid boy girl guy lady player adult",
    "animal": "ostrich creature",
    "vehicle": "vehicle bike van ship aircraft airliner jetliner scooter trolley helicopter taxi "
    "cab locomotive automobile suv tractor sailboat rowboat canoe raft ambulance jeep pickup tram "
    "wagon carriage buggy fire_truck tow_truck pickup_truck police_car small_boat",
    "food": "egg chicken fish cucumber tomatoes onion pepper potatoes macaroni bun crust corn "
    "cauliflower pumpkin soda salt spices",
    "body": "tail paw beak mane feather snout tusk horn fur",
    "artifact": "controller trailer mantle comforter hood ottoman stroller hanger carrier shaker "
    "mannequin printer planter speaker flyer sheet ribbon chain sticker lid seat tissue crown "
    "feeder blade pad menu hole ledge star strip pathway",
    # Too vague to ask about, or no thing at all. By "desert", people mostly mean "dessert".
    "": "desert airline bus_line means diet vintage generic large_white vegan asian caucasian date "
    "mark feature region poll facial protein preparation twin maker user owner homeowner reader "
    "member participant winner president angel artist bit bank dairy route disposable warmer "
    "scenery architecture facility ground_level ground_floor first_floor light_source cross_street "
    "yellow_jacket vessel heart gas waters cuisine ingredient makeup silhouette drinking_water",
}
# How it usually lies to a thing that has a box.
_LINKS = {
    "above": "sky cloud sun ceiling roof",
    "behind": "wall building trees mountain hill fence window curtains crowd spectators bushes",
    "under": "floor carpet rug tracks pavement tablecloth",
    "around": "grass water snow sand ocean leaves",
    "with": "food meal dish",
}
# Its link to the classes that it is a part of, or lies on.
_WHOLES = {
    ("of", "vehicle"): "wing tail engine wheel tire windshield headlight propeller bumper door "
    "handlebars seat sail cockpit landing_gear license_plate hood rim kickstand",
    ("on", "food"): "topping cheese sauce icing frosting sprinkles ketchup chocolate cream crust "
    "candle meat lettuce onion tomato bun",
    ("on", "furniture"): "pillow blanket sheet comforter bedspread quilt cushion",
    ("on", "animal"): "collar saddle harness bridle leash tag stripe",
}
# Nouns, and the classes that may be the very same thing.
_MAY_BE = {
    "board": ("surfboard", "skateboard", "snowboard"),
    "computer screen": ("laptop", "tv"),
    "sign light stoplight": ("stop sign", "traffic light"),
    "bag case briefcase": ("handbag", "backpack", "suitcase"),
    "glass drink beverage container jar jug": ("wine glass", "cup", "bottle"),
    "dish container pot basin planter": ("bowl", "vase"),
    "seat stool armchair ottoman bleachers stands": ("chair", "couch", "bench"),
    "desk counter countertop tabletop mattress crib": ("dining table", "bed"),
    "toy doll teddy disc disk baseball football": ("teddy bear", "frisbee", "sports ball", "kite"),
    "telephone controller": ("cell phone", "remote"),
    "basin commode potty urinal": ("sink", "toilet"),
    "ski": ("skis",), "necktie": ("tie",), "meter": ("parking meter",), "watch": ("clock",),
    "freezer": ("refrigerator",), "bush": ("potted plant",), **CATEGORIES,
}  # fmt: skip


def _forms(nouns: str) -> list[str]:
    singular = [noun.replace("_", " ") for noun in nouns.split()]
    return [*singular, *map(plural, singular)]


SORT_OF_NOUN = {noun: sort for sort, nouns in _SORTS.items() for noun in _forms(nouns)}
_LINK_OF_NOUN = {noun: link for link, nouns in _LINKS.items() for noun in _forms(nouns)}
_LINK_TO_WHOLE = {
    (noun, whole): link for (link, whole), nouns in _WHOLES.items() for noun in _forms(nouns)
}
_SAME = {(noun, kind) for nouns, own in _MAY_BE.items() for noun in _forms(nouns) for kind in own}


def links(noun: str, sort: str, anchor: Thing) -> tuple[str, ...]:
    """The words that could join `noun` to `anchor`, if any."""
    category = "person" if anchor.kind == "person" else anchor.category
    if link := _LINK_TO_WHOLE.get((noun, category or "")):
        return (link,)
    if (noun, anchor.kind) in _SAME or sort == category:
        return ()  # "the kitty near the cat", "the surfer by the man"
    if sort == "body":
        return ("of",) if category in ("person", "animal") else ()
    if sort == "garment":
        return ("on",) if category == "person" else ()
    if sort == "place":
        return ("with",)
    return (_LINK_OF_NOUN[noun],) if noun in _LINK_OF_NOUN else ("near", "near", "by")
