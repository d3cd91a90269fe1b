# What each style looks like. After an edit, rebuild the embeddings as attributes/prompts.py says.

# Only romanesque, gothic and baroque are reported. The rest give other buildings somewhere to go,
# and a user's list of styles can name any of them to have it reported too.
facade:
  templates: ["a photo of {}.", "a black and white photo of {}."]
  answers:
    romanesque:
      - romanesque architecture
      - a romanesque church with thick stone walls and small round arched windows
      - a romanesque abbey with square towers and blind arcades
      - a romanesque portal with semicircular arches
      - a romanesque revival building of rough stone with round arches
    gothic:
      - gothic architecture
      - a gothic cathedral with pointed arches and a rose window
      - a gothic church with spires, pinnacles and flying buttresses
      - a gothic portal with pointed arches and tracery
      - a gothic revival building with pointed windows
    baroque:
      - baroque architecture
      - a baroque church facade with columns, volutes and statues
      - a baroque palace with ornate pediments and pilasters
      - a baroque church with a dome and curved bell towers
      - an ornate baroque portal with sculpted stucco
      - a plastered central european baroque church with bulbous tower caps
      - an italian baroque church front with a pediment
    victorian: [a victorian house with gingerbread trim, a queen anne house with a turret and a porch]
    creole_cottage: [a creole cottage in new orleans]
    modernist: [a modernist building of concrete and glass]
    art_deco: [an art deco building]
    greek_revival: [a greek revival building with a portico]
    haussmann: [a haussmann apartment building in paris]
    islamic: [a mosque with minarets, a mughal tomb]
    russian_orthodox: [a russian orthodox church with onion domes]
    none:
      - an ordinary suburban house
      - a plain apartment building
      - a shop on a commercial street
      - a warehouse
      - a wooden house on stilts
      - a mobile home
      - a brick terraced house
      - an old town house with shutters
      - trees and cars in a street

# Which of the three it is. The sentences differ only in the style and its regional school, so that the kind of
# building and of photo counts for none of them.
period:
  templates:
    - "{} architecture."
    - "a photo of a {} church."
    - "the facade of a {} cathedral."
    - "a building in the {} style."
  answers:
    romanesque:
      [romanesque, french romanesque, german romanesque, italian romanesque, tuscan romanesque, spanish romanesque,
       norman romanesque, romanesque revival]
    gothic:
      [gothic, french gothic, german gothic, italian gothic, flamboyant gothic, spanish gothic,
       english gothic, gothic revival]
    baroque:
      [baroque, french baroque, german baroque, italian baroque, colonial baroque, spanish baroque,
       english baroque, baroque revival]

# The styles' phrases are alike but for the style, or else any arch in masonry would count for one of them.
window:
  templates: ["a close up photo of {}.", "a detail of a facade with {}."]
  answers:
    romanesque: [a romanesque window, round romanesque arches, the windows of a romanesque church]
    gothic: [a gothic window, pointed gothic arches, the windows of a gothic church]
    baroque: [a baroque window, ornate baroque pediments, the windows of a baroque church]
    none: [a plain rectangular window, an ordinary door, a blank wall, a blurry picture]

ornament:
  templates: ["a close up photo of {}."]
  answers:
    tracery: [gothic stone tracery with trefoils and quatrefoils]
    pediment: [a baroque pediment over a window, a broken segmental pediment with scrolls]
    balustrade: [a baroque stone balustrade]
    none: [a plain window sill, a round stone arch, a blank wall, an iron railing, a blurry picture]

tower:
  templates: ["a photo of {}."]
  answers:
    romanesque: [a romanesque bell tower with round arches, a plain square romanesque stone tower]
    gothic: [a gothic spire with pinnacles, a gothic tower with pointed arches]
    baroque: [a baroque bell tower with a curved cupola, an ornate baroque church tower]
    none: [a minaret, a chimney, a tree, the roof of a house, a modern tower block, a blurry picture]

domed:
  templates: ["a photo of {}."]
  answers:
    dome:
      - a building with a large dome
      - a cathedral with a dome
      - a basilica with domes rising over the roofs
      - a capitol building with a dome
      - a mosque with a dome
      - a mughal tomb with a dome
      - a russian church with onion domes
      - a small orthodox church with a cupola
    none:
      - a cathedral with two towers
      - a church with a spire
      - a stone church with a bell tower
      - the front of a church with a gable
      - a carved portal
      - a palace with rows of windows
      - a house with a pitched roof
      - an apartment building
      - a shop
      - a traditional wooden house
      - a tree

dome:
  templates: ["a photo of {} dome.", "{} building with a dome.", "the domes of {} place of worship."]
  answers:
    renaissance: [a renaissance, an italian baroque, a neoclassical]
    islamic: [an islamic, an ottoman, a mughal, a persian]
    russian: [a russian, a russian orthodox, an old russian]
