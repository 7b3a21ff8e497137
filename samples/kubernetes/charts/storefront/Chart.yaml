apiVersion: v2
name: storefront
description: A web server with one page
version: 0.1.0
