namespace PvsPortal
{
    using System;

    // Answers the portal's requests about a mounted image.
    public static class Reading
    {
        const string ListingName = "listing";

        public static void List(Scratch scratch, Volume volume, Wire wire)
        {
            Listing.Write(volume, scratch.PathOf(ListingName), wire).WriteTo(wire.Reply);
        }

        // The request: a count, then each file's path and piece size. The reply: for each, its
        // digest, or the error that stopped the read.
        public static void Hash(Volume volume, Wire wire)
        {
            int count = wire.Request.ReadInt32();
            for (int done = 0; done < count; wire.Progress(++done, count))
            {
                string path = wire.ReadName();
                int pieceSize = wire.Request.ReadInt32();
                try
                {
                    using (Entry file = OpenContents(volume, path)) Digest.Of(file, pieceSize).WriteTo(wire.Reply);
                }
                catch (Surprise surprise)
                {
                    wire.Reply.Write(surprise.Code);
                }
            }
        }

        // The request: a count, then each range's path, offset and size. The reply: their bytes.
        public static void Send(Scratch scratch, Volume image, Wire wire)
        {
            var buffer = new byte[1 << 20];
            int count = wire.Request.ReadInt32();
            using (var own = new Volume(scratch.Folder))
            {
                for (int done = 0; done < count; wire.Progress(++done, count))
                {
                    string path = wire.ReadName();
                    long offset = wire.Request.ReadInt64(), end = offset + wire.Request.ReadInt64();
                    Surprise.At(path, "It cannot be downloaded.", () =>
                    {
                        // A path in the image starts with a backslash, and one in the scratch folder does not.
                        bool isOwn = !path.StartsWith("\\", StringComparison.Ordinal);
                        using (Entry file = OpenContents(isOwn ? own : image, isOwn ? "\\" + path : path))
                        {
                            Copy(file, offset, end, buffer, wire);
                        }
                    });
                }
            }
        }

        static void Copy(Entry file, long offset, long end, byte[] buffer, Wire wire)
        {
            while (offset < end)
            {
                int length = file.Read(offset, buffer, (int)Math.Min(buffer.Length, end - offset));
                Surprise.Unless(length > 0, "it is shorter than when it was hashed");
                wire.Reply.Write(buffer, 0, length);
                offset += length;
            }
        }

        // A reparse point's own data is not its contents, and must not be mistaken for them.
        static Entry OpenContents(Volume volume, string path)
        {
            return volume.OpenExisting(path, Purpose.Read).Provided(
                state => !state.IsFolder && !state.IsReparsePoint, "it is a folder or a link", Surprise.CannotAccess);
        }
    }
}
