# What each kind of building looks like. After an edit, rebuild the embeddings as prompts.py says.

kind:  # an answer is a foundation and a type
  templates: ["a photo of {}.", "the exterior of {}."]
  answers:
    slab residential:
      - a suburban family house with an attached garage and a concrete driveway
      - a stucco house with a tile roof, built at ground level
      - a brick ranch house on a concrete slab
      - a large modern luxury home
      - an apartment building
      - a row of townhouses with doors at street level
    crawl residential:
      - an old wooden bungalow with a few steps up to its front porch
      - a small clapboard cottage on a raised foundation with crawl space vents
      - a 1920s bungalow with steps up to the front door
    basement residential:
      - a brick town house with a stoop and basement windows
      - a raised ranch house with half sunk basement windows
    pier residential:
      - a house on stilts
      - a beach house raised on tall wooden pilings with stairs
      - a traditional wooden stilt house with open space under the floor
      - an elevated house on concrete columns with parking underneath
    wall residential:
      - a house elevated on a tall concrete block foundation wall with flood vents and a long staircase
    mobile mobile_home:
      - a mobile home with skirting
      - a double wide manufactured home in a mobile home park
      - a single wide trailer home
      - a manufactured home with a carport awning
    slab commercial:
      - a retail store with a sign and a parking lot
      - an office building
      - an industrial warehouse
      - an auto repair shop with service bays
      - a restaurant
      - a commercial building with shopfronts
      - a school or public building

levels:  # as people count them, with the open level under a raised house
  templates: ["a photo of a {}.", "the exterior of a {}."]
  answers:
    "1":
      - single story house
      - one story ranch house
      - one story bungalow
      - single story commercial building
      - low building with a single row of windows
    "2":
      - two story house
      - two story home with upstairs windows
      - two story townhouse
      - two story commercial building
      - building with two rows of windows
    "3":
      - three story house
      - four story apartment building
      - tall multi story townhouse
      - multi story commercial building
      - high rise building

subject:
  templates: ["a photo of {}."]
  answers:
    building: [a house, a building, a facade, a church, a shop, a mobile home, a house on stilts]
    other: [a person, an animal, a landscape, a room indoors, a car, food, a page of text, a plain blank background]
